# shellcheck shell=bash
# A release of several kinds, judged as a whole. Needs stage.sh.
# shellcheck disable=SC2154

show_release() (
  cd "$work" || exit
  cp "$root/scripts/demo.d/release.yaml" .
  step "A whole release, whose migration fails"
  show kubectl apply -f release.yaml
  show_exit 1 rootward status --watch -f release.yaml --timeout 2m --log-lines 10

  step "The same release, with the migration fixed"
  sed -i 's/exiting:v1/completing:v2/' release.yaml
  kubectl delete job migrate >/dev/null
  kubectl apply -f release.yaml >/dev/null
  show_exit 0 rootward status --watch -f release.yaml --timeout 2m
  kubectl delete -f release.yaml --wait=false >/dev/null
)
