#!/usr/bin/env bash
# The installed package, after a move: each library alone, a copy of the sample, and the tutorial.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

step "Installing and moving"
quietly cmake --install "$built" --prefix first
prefix="$scratch/moved here"
mv first "$prefix"
none "these name the old place or our own folders" \
  find "$prefix" -name '*.cmake' -exec grep -lF -e "$scratch" -e "$root/" -e "$built/" {} ';'
none "these are internal" find "$prefix/include" -path '*/rootward/http*' \
  -o -path '*/rootward/managed*' -o -path '*/rootward/certificates/*' -not -name options.hpp
while IFS= read -r header; do
  grep -rqF "$header" "$prefix/include" || fail 1 "nothing includes the installed $header"
done < <(find "$prefix/include" '(' -path '*/detail/*' -o -path '*/rootward/base/*' ')' -printf '%P\n')
says "rootward $version" "$prefix/bin/kubectl-rootward" --version
says status "$prefix/bin/kubectl_complete-rootward" sta
says 'Usage: rootward-cluster' "$prefix/bin/rootward-cluster" --help
says 'usage: rootward-generate-types' "$prefix/bin/rootward-generate-types" --help

step "Following public headers into detail/"
mkdir -p headers/rootward/a/detail
echo '#include "rootward/a/detail/near.hpp"' >headers/rootward/a/public.hpp
echo '#include <rootward/a/detail/far.hpp>' >headers/rootward/a/detail/near.hpp
touch headers/rootward/a/detail/{far,unused}.hpp
echo "include([[$root/cmake/InstallHeaders.cmake]])
  rootward_install_headers(include [[$scratch/headers]])" >headers.cmake
quietly cmake -DCMAKE_INSTALL_PREFIX="$scratch/chosen" -P headers.cmake
chosen=$(find chosen -type f -printf '%f\n' | sort | xargs)
[[ $chosen == 'far.hpp near.hpp public.hpp' ]] || fail 1 "these were installed: $chosen"

step "Linking each library alone"
quietly cmake -S "$here/single" -B single -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build single
for library in kube k8s ownerref rollout admission metrics sdk testing; do
  says "$version" "single/$library/only_$library"
done

refuses 'ROOTWARD_GIT_URL=URL' \
  cmake -S "$root/samples/operator" -B lost -DCMAKE_DISABLE_FIND_PACKAGE_rootward=ON
cp -r "$root/samples/operator" sample
step "Building the sample"
quietly cmake -S sample -B build -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
  -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build build --target quick_test image-tree
step "Running its main job"
quietly ctest --test-dir build --tests-regex quick_test --no-tests=error --output-on-failure
grep -qF "rootward_DIR:PATH=$prefix/" build/CMakeCache.txt || fail 1 "the sample used another rootward"

step "Entering the sample's image"
user=$(sed -n 's/^USER //p' sample/Dockerfile)
entry_point=$(sed -n 's/^ENTRYPOINT \["\(.*\)"\]$/\1/p' sample/Dockerfile)
says --workers "$here/as_image.sh" "$user" "$entry_point" build/image --help

"$here/tutorial.sh" "$prefix" "$version"
