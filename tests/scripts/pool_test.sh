#!/usr/bin/env bash
# scripts/test_pool.py, on two builds whose tests have the same names.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

for build in one "and two"; do
  mkdir "$build"
  cat >"$build/CTestTestfile.cmake" <<END
add_test(reads /bin/sh -c [[test -f made && test "\$WORDS" = "$build \\\${x}" && touch read]])
add_test(makes /bin/sh -c "touch made")
add_test(fails /bin/false)
set_tests_properties(reads PROPERTIES LABELS "a;core" FIXTURES_REQUIRED made COST 9
  ENVIRONMENT [[OTHER=1;WORDS=$build \${x}]])
set_tests_properties(makes PROPERTIES LABELS core FIXTURES_SETUP made)
END
done
pool() { python3 -B "$root/scripts/test_pool.py" pool "$@"; }

pool one "and two:core"
if output=$(ctest --test-dir pool 2>&1); then fail 1 "a failing test passed: $output"; fi
[[ $output == *'1 tests failed out of 5'*'one/fails (Failed)'* ]] || fail 1 "ctest said: $output"
[[ -f one/read && -f "and two/read" ]] || fail 1 "a test did not run in its own build's folder"

if pool one:absent 2>/dev/null; then fail 1 "a label that picks no test was accepted"; fi
echo 'add_test(unbuilt /no/such/program)' >>one/CTestTestfile.cmake
if pool one 2>/dev/null; then fail 1 "a test with no program was left out"; fi
