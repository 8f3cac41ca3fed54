# shellcheck shell=bash
# A rollout as people see it: live in the terminal, and as Events. Needs stage.sh and a running
# operator.
# shellcheck disable=SC2154

# has_event NAME REASON
has_event() {
  [[ -n $(kubectl get events --field-selector "involvedObject.name=$1,reason=$2" -o name) ]]
}

# So that each story below is of one rollout alone.
forget_first_rollouts() {
  rootward status --watch deployment/web statefulset/db --timeout 2m >/dev/null
  await "the first rollouts' Events" has_event web RolloutComplete
  await "the first rollouts' Events" has_event db RolloutComplete
  kubectl delete --raw "/api/v1/namespaces/$namespace/events" >/dev/null
}

# In the order of writing: describe shuffles the Events of one second once there are many.
tell_good_story() {
  show_exit 0 rootward status --watch deployment/web --timeout 2m
  await "the last Event" has_event web RolloutComplete
  show kubectl get events --sort-by=.metadata.resourceVersion -o custom-columns=REASON:.reason,MESSAGE:.message \
    --field-selector 'involvedObject.name=web,source=sample-operator,reason!=RolloutPodEvent'
}

# As a colleague would, once the watch has begun.
undo_when_watched() {
  await "the watch to begin" grep -q "health checks" "$work/watch.log"
  kubectl rollout undo deployment/web >/dev/null
}

tell_undone_story() {
  local colleague
  echo "(meanwhile, someone runs: kubectl rollout undo deployment/web)"
  undo_when_watched &
  colleague=$!
  show_exit 1 rootward status --watch deployment/web --timeout 2m | tee "$work/watch.log"
  wait "$colleague"
  rootward status --watch deployment/web --timeout 2m >/dev/null
}

tell_broken_story() {
  show_exit 1 rootward status --watch statefulset/db --timeout 2m --log-lines 10
  await "the last Event" has_event db RolloutFailed
  show kubectl describe statefulset/db | sed -n '1p; 2s/.*/.../p; /^Events:/,$p'
}
