#!/usr/bin/env bash
# FetchContent from a git URL. It uses clang, so that both compilers are tried.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

export CXX=clang++-19 GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
have "$CXX" || fail 1 "there is no $CXX; run scripts/setup package"

step "Committing the working tree to a repository of our own"
quietly git init --bare --initial-branch=main rootward.git
snapshot() {
  git -C "$root" --git-dir="$scratch/rootward.git" --work-tree="$root" \
    -c user.name=test -c user.email=test@rootward.test -c core.compression=0 -c gc.auto=0 "$@"
}
quietly snapshot add --all
quietly snapshot commit --message 'The working tree'
url=file://$scratch/rootward.git

step "Fetching into a project that uses none of it"
quietly cmake -S "$here/parent" -B parent -Durl="$url" \
  -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_benchmark=ON
says 'no work to do' ninja -C parent -n
says 'Total Tests: 0' ctest --test-dir parent --show-only
mkdir prefix
quietly cmake --install parent --prefix prefix
none "the parent installed these" find prefix -mindepth 1

quietly cmake -S "$root/samples/operator" -B sample -DROOTWARD_GIT_URL="$url" \
  -DCMAKE_DISABLE_FIND_PACKAGE_rootward=ON

step "Building a new project, whose names C++ could not use as they are"
quietly "$built/bin/rootward" init new --group my-team.example.com --kind static-class
quietly cmake -S new -B build -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
  -DROOTWARD_GIT_URL="$url" -DROOTWARD_WARNINGS_AS_ERRORS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
quietly cmake --build build --target new unit_test operator_test image-tree
step "Running its tests"
quietly ctest --test-dir build --no-tests=error --output-on-failure
says 'static-classes.my-team.example.com' build/image_tree/usr/bin/new --print-manifests
own_command=$(grep '"command".*/new/src/main.cpp' build/compile_commands.json)
[[ ! $own_command =~ \ -[WfD]|/http/include ]] || fail 1 "our flags reached the project: $own_command"
