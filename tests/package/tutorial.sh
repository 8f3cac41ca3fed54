#!/usr/bin/env bash
# Follows the tutorial's own text. Usage: tutorial.sh PREFIX_OF_AN_INSTALLATION VERSION
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# block LANGUAGE NUMBER
block() {
  awk -v fence="\`\`\`$1" -v wanted="$2" '/^```/ { inside = $0 == fence && ++seen == wanted; next }
    inside' "$root/docs/operators/tutorial.md"
}

step "Following the tutorial"
"$built/bin/rootward-cluster" --dir cluster >cluster.log 2>&1 &
cluster=$!
until [[ -e cluster/env ]]; do
  kill -0 "$cluster" || fail 1 "the cluster did not start: $(<cluster.log)"
  sleep 0.1
done
# shellcheck source=/dev/null
source cluster/env
unset "${!KUBERNETES_@}" "${!POD_@}"
export PATH=$built/bin:${KUBECTL%/*}:$PATH KUBECACHEDIR=$scratch/cache

mapfile -t commands < <(block sh 1)
((${#commands[@]} == 5)) || fail 1 "the tutorial starts with ${#commands[@]} commands, not five"
for command in "${commands[@]}"; do
  if [[ $command == *'&' ]]; then
    # Other tests may hold the default ports.
    eval "${command%&} --metrics-bind-address=127.0.0.1:0 --health-probe-bind-address=0 2>log &"
  else
    quietly eval "$command"
  fi
done
says 'condition met' bash -e <(block sh 2)

quietly diff <(block cpp 1) websites/src/api.hpp
quietly diff <(block cpp 2) websites/src/controller.hpp
quietly diff <(block cpp 3) websites/src/main.cpp
grep -qF "rootward_DIR:PATH=$built/" websites/build/CMakeCache.txt || fail 1 "it used another rootward"
