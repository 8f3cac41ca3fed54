# shellcheck shell=bash
# The sample operator's App, from creation to deletion. Needs stage.sh and a running operator.
# shellcheck disable=SC2154

# app_is REASON: whether its Ready condition gives that reason, for its latest spec.
app_is() {
  local generation observed reason
  read -r generation observed reason < <(kubectl get app store -o \
    'jsonpath={.metadata.generation} {.status.observedGeneration} {.status.conditions[0].reason}{"\n"}')
  [[ $generation == "$observed" && $reason == "$1" ]]
}

app_has_events() {
  (($(kubectl get events --field-selector "involvedObject.kind=App,reason=$1" -o name | wc -l) >= $2))
}

# show_app REASON EVENT COUNT: waits for that status and that many such Events, then shows the
# status, and the Events that are new.
show_app() {
  await "the App to be $1" app_is "$1"
  await "the App's $2 Events" app_has_events "$2" "$3"
  show kubectl get app store
  kubectl get app store -o \
    'jsonpath={range .status.processes[*]}  {.name} ({.type}): {.phase}, {.message}{"\n"}{end}'
  touch "$work/app-events"
  kubectl get events --field-selector involvedObject.kind=App --sort-by=.metadata.resourceVersion -o \
    'jsonpath={range .items[*]}{.metadata.name}  {.type} {.reason}: {.message}{"\n"}{end}' |
    { grep -vxFf "$work/app-events" || true; } | tee -a "$work/app-events" | cut -d ' ' -f 2- |
    { grep -vE '^ Normal Rollout(Progress|PodEvent)' || true; } | sed 's/^/ /'
}

# set_image INDEX IMAGE
set_image() {
  show kubectl patch app store --type=json \
    -p "[{\"op\":\"replace\",\"path\":\"/spec/processes/$1/image\",\"value\":\"rootward.test/$2\"}]"
}

show_apps() {
  step "An App: one process becomes a Deployment, and one a StatefulSet with a volume"
  (cd "$root" && show kubectl apply -f samples/operator/example.yaml)
  show kubectl wait --for=condition=Ready app/store --timeout=2m
  show_app RolledOut RolloutComplete 2
  show kubectl get deployments,statefulsets,services -l samples.rootward.io/app=store -o name

  step "Upgrading both processes"
  set_image 0 healthy:v2
  set_image 1 healthy:v2
  show_app RolledOut RolloutComplete 4

  step "Breaking one: the App says which, and why"
  set_image 0 crashing:v3
  show_app CrashLooping RolloutFailed 1

  step "Reverting it"
  set_image 0 healthy:v2
  show_app RolledOut RolloutComplete 5

  step "Deleting the App takes all that it owns, and leaves its volume"
  show kubectl delete app store
  await "the App's objects to be collected" \
    absent deployments,statefulsets,services,pods -l samples.rootward.io/app=store
  show kubectl get deployments,statefulsets,services,persistentvolumeclaims \
    -l samples.rootward.io/app=store -o name
}
