# shellcheck shell=bash
# What the scripts share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-${HOME:?set HOME or XDG_CACHE_HOME}/.cache}/rootward
kubernetes_version=${ROOTWARD_KUBERNETES_VERSION:-1.34}
kubernetes_version=${kubernetes_version#v}
tools=$cache/tools-$kubernetes_version

say() { printf '%s\n' "$*" >&2; }

# fail STATUS MESSAGE
fail() {
  say "${0##*/}: $2"
  exit "$1"
}

have() { command -v "$1" >/dev/null; }

is_program() { [[ -f $1 && -x $1 ]]; }

# Prints a cluster tool's path, looking where the C++ side looks, in the same order.
find_tool() {
  local server
  if [[ $1 == kubectl ]] && server=$(find_tool kube-apiserver) &&
    is_program "${server%/*}/kubectl"; then
    echo "${server%/*}/kubectl"
  elif [[ -n ${ROOTWARD_TOOLS_DIR:-} ]] && is_program "$ROOTWARD_TOOLS_DIR/$1"; then
    echo "$ROOTWARD_TOOLS_DIR/$1"
  elif ! type -P "$1"; then
    is_program "$tools/$1" && echo "$tools/$1"
  fi
}

# configure PRESET
configure() {
  if [[ ! -f $root/build/$1/build.ninja ]]; then
    cmake -S "$root" --preset "$1" --log-level=WARNING >/dev/null
  fi
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  configure "$preset"
  # These let clones share ccache's results, even with debug information.
  CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 cmake --build "$root/build/$preset" \
    --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ${1:+--target} "$@"
}

# Tests run in other folders, so a relative path would not hold.
if [[ -n ${ROOTWARD_TOOLS_DIR:-} ]]; then
  [[ -d $ROOTWARD_TOOLS_DIR ]] || fail 2 "ROOTWARD_TOOLS_DIR is not a folder: $ROOTWARD_TOOLS_DIR"
  ROOTWARD_TOOLS_DIR=$(cd "$ROOTWARD_TOOLS_DIR" && pwd)
fi
