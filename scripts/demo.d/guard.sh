# shellcheck shell=bash
# The demo's denial, by the sample operator's rollout guard. Needs stage.sh.

guard_objects() {
  [[ $(kubectl set image deployment/web web=rootward.test/healthy:v4 --dry-run=server 2>&1) == *"is rolling out"* ]]
}

show_guard() {
  step "The rollout guard refuses a second rollout on top of a running one, but never a revert"
  show kubectl label deployment/web rootward.io/guard=deny
  show kubectl set image deployment/web web=rootward.test/never-ready:v3
  await "the guard to see the rollout" guard_objects
  show_exit 1 kubectl set image deployment/web web=rootward.test/healthy:v4
  show kubectl rollout undo deployment/web
}
