# shellcheck shell=bash
# The demo's stage: the cluster, and ways to show things on it. Needs $bin and lib.sh.
# shellcheck disable=SC2154

namespace=shop

step() {
  if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
    printf '\n\033[1m== %s\033[0m\n' "$*"
  else
    printf '\n== %s\n' "$*"
  fi
}

# Both get nothing of the caller's environment, which could name a real cluster or a proxy.
kubectl() { env -i HOME="$work" KUBECONFIG="$work/kubeconfig" "$KUBECTL" "$@"; }
rootward() {
  env -i KUBECONFIG="$work/kubeconfig" TERM="${TERM:-}" NO_COLOR="${NO_COLOR:-}" \
    LANG="${LC_ALL:-${LC_CTYPE:-${LANG:-}}}" "$bin/rootward" "$@"
}

# show COMMAND...: prints it, then runs it.
show() {
  printf '$ %s\n' "$*"
  "$@"
}

# show_exit STATUS COMMAND...: the same, for a command that must end with that status.
show_exit() {
  local wanted=$1 status=0
  shift
  show "$@" || status=$?
  echo "(exit $status)"
  ((status == wanted)) || fail 1 "expected exit $wanted"
}

# await WHAT COMMAND...: tries until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    kill -0 "$cluster" 2>/dev/null || fail 1 "the cluster ended: $(cat "$work/cluster.log")"
    ((SECONDS < deadline)) || fail 1 "gave up waiting for $what"
    sleep 0.2
  done
}

absent() { [[ $(kubectl get "$@" --ignore-not-found -o name && echo read) == read ]]; }

answer() { env -i "$promtool" query instant "$PROMETHEUS_URL" "$1" | sed 's/ @\[.*//; /^$/d'; }
has_answer() { [[ -n $(answer "$1") ]]; }

# ask QUERY: waits until Prometheus has an answer, and shows it.
ask() {
  await "an answer to $1" has_answer "$1"
  printf 'promql> %s\n' "$1"
  answer "$1" | sort | sed 's/^/  /'
}

strike() {
  if [[ -n ${cluster:-} ]]; then
    kill "$cluster" 2>/dev/null || true
    wait "$cluster" 2>/dev/null || true
  fi
  rm -rf "$work"
}

start_cluster() {
  promtool=$(find_tool promtool)
  work=$(mktemp -d -t rootward-demo.XXXXXX)
  trap strike EXIT
  trap 'exit 130' INT TERM HUP
  "$bin/rootward-cluster" --dir "$work" --prometheus >"$work/cluster.log" 2>&1 </dev/null &
  cluster=$!
  await "the cluster" test -f "$work/env"
  # shellcheck source=/dev/null
  source "$work/env"
  cp "$KUBECONFIG" "$work/kubeconfig"
  kubectl create namespace "$namespace" >/dev/null
  kubectl config set-context --current --namespace "$namespace" >/dev/null
  await "the namespace's account" kubectl get serviceaccount default
}

# The advice needs -f: as it stops, the cluster removes one of the files that rm is about to.
keep_cluster() {
  trap - EXIT
  cat <<EOF
The cluster is still running. To use it:

  export KUBECONFIG=$work/kubeconfig
  $KUBECTL get all
  $bin/rootward status

Prometheus is at $PROMETHEUS_URL. To stop everything:

  kill $cluster; rm -rf $work
EOF
}
