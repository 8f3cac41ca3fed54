#!/usr/bin/env bash
# Usage: demo_test.sh BIN_FOLDER [--keep]
# Runs the demo, checks what it shows, and that it leaves nothing behind but what was asked for.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"

bin=$1
shift
scratch=$(mktemp -d)
mkdir "$scratch/tmp"

# The demo gets a session of its own, which all that it starts inherits.
survivors() {
  local file line state session
  for file in /proc/[0-9]*/stat; do
    { read -r line <"$file"; } 2>/dev/null || continue
    read -r state _ _ session _ <<<"${line##*) }"
    if [[ $session == "$(<"$scratch/session")" && $state != Z ]]; then echo "${line%% *}"; fi
  done
}

clean_up() {
  survivors | xargs -r kill -KILL
  rm -rf "$scratch"
}
trap clean_up EXIT

# Before the demo's output as well as after it, since a log may keep only one end.
give_up() {
  printf 'FAILED: %s\n\nThe whole demo:\n' "$1"
  cat "$scratch/output"
  fail 1 "$1"
}

# shows PATTERN...: each must match a line, in this order.
shows() {
  local pattern line
  for pattern; do
    while IFS= read -r line; do
      if [[ $line =~ $pattern ]]; then continue 2; fi
    done
    give_up "the demo does not go on to show: $pattern"
  done <"$scratch/output"
}

# shellcheck disable=SC2016
TMPDIR=$scratch/tmp setsid --wait bash -c 'echo $$ >"$0" && exec "$@"' "$scratch/session" \
  "$root/scripts/demo" --bin "$bin" "$@" >"$scratch/output" 2>&1 ||
  give_up "the demo exited $?, after: $(tail -n 15 "$scratch/output")"

shows '^Installation/prod ' 'root_owner_name="prod"' \
  '^\[.*\] Deployment shop/web: .*waiting for health checks' '^Deployment shop/web: complete' \
  '^\(exit 0\)' '^RolloutStarted ' '^RolloutProgress ' '^RolloutComplete ' \
  '^Deployment shop/web: failed \(RolledBack\)' '^\(exit 1\)' \
  '^StatefulSet shop/db: failed \(CrashLooping\)' 'Pod: +db-1' 'exit code 1' '\| fatal: ' \
  '^\(exit 1\)' 'Warning +RolloutFailed' 'phase="failed".*workload="db"' \
  'denied the request: rollout guard: Deployment shop/web is rolling out' 'web rolled back' \
  '^Job shop/migrate: failed \(JobFailed\)' '\| .*already exists' '^\(exit 1\)' \
  '^5 objects: 5 complete' '^\(exit 0\)' \
  'services "sample-operator-metrics" not found' '^ValidatingWebhookConfiguration/.* deleted'

if [[ ${1:-} == --keep ]]; then
  [[ -n $(survivors) ]] || give_up "--keep left nothing running"
  # What it tells people to type: first to use the cluster, then to stop it.
  advice() { sed -n "/$1/,\$ s/^  //p" "$scratch/output"; }
  used=$(env -i HOME="$scratch" "$BASH" -c "$(advice 'To use it:' | sed '$d')" 2>&1) || true
  [[ $used == *service/sample-operator-metrics*'complete: '*'Deployment/web'* ]] ||
    give_up "the cluster that was kept gave: $used"
  said=$("$BASH" -ec "$(advice 'To stop everything:')" 2>&1) || give_up "stopping failed: $said"
  deadline=$((SECONDS + 60))
  while [[ -n $(survivors) ]] && ((SECONDS < deadline)); do sleep 0.2; done
fi

[[ -z $(survivors) ]] || give_up "these processes are still running: $(survivors | xargs)"
[[ -z $(ls -A "$scratch/tmp") ]] || give_up "these files were left: $(ls -A "$scratch/tmp")"
