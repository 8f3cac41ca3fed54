# shellcheck shell=bash
# What the package tests share. Each takes our build folder and version, and works in $scratch,
# outside the checkout.
# shellcheck disable=SC2034
# shellcheck source=scripts/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"

here=$root/tests/package
built=${1:?give the build folder}
version=${2:?give the version}
scratch=$(realpath "$(mktemp -d)")
cd "$scratch" || exit

clean_up() {
  jobs -p | xargs -r kill 2>/dev/null || true
  wait
  chmod -R u+w "$scratch"
  rm -rf "$scratch"
}
trap clean_up EXIT

unset CXXFLAGS LDFLAGS CMAKE_PREFIX_PATH DESTDIR "${!GIT_@}"
export LC_ALL=C CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-2}
# Each run builds in a new folder, so only a compiler cache lets one run's results serve the next.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$scratch CCACHE_DIR=$cache/ccache
export CCACHE_MAXSIZE=1G

step() { say "[${SECONDS}s] $*"; }

# quietly COMMAND...: shows its output only if it fails.
quietly() { "$@" >"$scratch/output" 2>&1 || fail 1 "this failed: $*"$'\n'"$(<"$scratch/output")"; }

# says TEXT COMMAND...
says() {
  quietly "${@:2}"
  grep -qF -- "$1" "$scratch/output" || fail 1 "'${*:2}' did not say '$1': $(<"$scratch/output")"
}

# refuses TEXT COMMAND...: it must fail, and say why. CMake wraps its messages, so we unwrap them.
refuses() {
  local output
  if output=$("${@:2}" 2>&1); then fail 1 "this should have failed: ${*:2}"; fi
  [[ $(tr -s '\n ' ' ' <<<"$output") == *"$1"* ]] || fail 1 "'${*:2}' did not say '$1': $output"
}

# none WHAT COMMAND...: it must list nothing.
none() {
  quietly "${@:2}"
  [[ ! -s $scratch/output ]] || fail 1 "$1: $(<"$scratch/output")"
}
