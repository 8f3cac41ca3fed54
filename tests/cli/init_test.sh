#!/usr/bin/env bash
# What `rootward init` does with bad input. tests/package builds what it makes.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../package/common.sh"

init() { (cd empty && "$built/bin/rootward" init "$@"); }
mkdir empty

refuses 'takes one name' init web --group example.com
for name in Web my_op 1st web- ../web a/b '' 'a b'; do
  refuses 'must start with a letter' init "$name" --group example.com --kind Web
done
refuses 'Try test-operator' init test --group example.com --kind Web
for group in example Example.com a..b 'a.b"'; do
  refuses 'lower-case domain' init web --group "$group" --kind Web
done
refuses 'belongs to Kubernetes' init web --group apps.k8s.io --kind Web
for kind in 1st Web_site 'Web"' Web-; do
  refuses '--kind' init web --group example.com --kind "$kind"
done
on_a_full_disk() (ulimit -f 1 && init "$@")
refuses 'cannot write' on_a_full_disk web --group example.com --kind Web
none "a failure left these" find empty -mindepth 1

mkdir empty/folder
echo mine >empty/file
ln -s absent empty/link
for name in folder file link; do
  refuses 'exists already' init "$name" --group example.com --kind Web
done
[[ $(find empty -mindepth 1 | wc -l) == 3 && $(<empty/file) == mine ]] || fail 1 "init overwrote"

for pair in class:Class my-kind:MyKind EOF:EOFResource; do
  kind=${pair%:*}
  quietly init "op-${kind,,}" --group example.com --kind "$kind"
  says "using ${pair#*:} = rw::Resource<\"example.com/v1\", \"$kind\"" cat "empty/op-${kind,,}/src/api.hpp"
done
none "these have a blank" find empty -type f -exec grep -lE '@[A-Z_]+@' {} ';'
