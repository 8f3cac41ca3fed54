#!/usr/bin/env bash
# The .deb, the tarball, the kubectl plugin and the image, on one cluster.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

kubectl() {
  env -i HOME="$scratch" PATH="$scratch/deb/usr/bin" KUBECONFIG="$KUBECONFIG" "$KUBECTL" "$@"
}

# await COMMAND...
await() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail 1 "gave up waiting for: $*"$'\n'"$(<cluster.log)"
    sleep 0.2
  done
}

# start_sidecar NAME COMMAND...: as the Deployment NAME.
start_sidecar() {
  local command
  printf -v command '"%s", ' "${@:2}"
  quietly kubectl apply -f - <<EOF
apiVersion: apps/v1
kind: Deployment
metadata: {name: $1}
spec:
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      containers:
        - name: rootward
          image: rootward.test/process
          command: [$command sidecar]
          args: ["--metrics-bind-address=\$(ROOTWARD_POD_ADDRESS):8383", --health-probe-bind-address=0]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
EOF
}

serves_verdict() {
  local address
  address=$(kubectl get pods -l "app=$1" \
    -o 'jsonpath={.items[0].metadata.annotations.testing\.rootward\.io/address}')
  [[ $address == 127.* ]] && env -i curl -qsf --max-time 10 "http://$address:8383/metrics" |
    grep '^rootward_rollout_status{.* 1$' | grep 'workload="broken"' | grep 'reason="CrashLooping"'
}

check_sidecar() {
  (await kubectl get service "$1-metrics") || fail 1 "$(kubectl logs "deployment/$1")"
  says "Deployment/$1" kubectl get service "$1-metrics" \
    -o 'jsonpath={.metadata.ownerReferences[0].kind}/{.metadata.ownerReferences[0].name}'
  await serves_verdict "$1"
}

"$built/bin/rootward-cluster" --dir cluster --nodes 1 >cluster.log 2>&1 </dev/null &

step "Packing"
quietly cpack --config "$built/CPackConfig.cmake" -B packages
deb=$(echo packages/rootward_"$version"_*.deb)
dev=$(echo packages/rootward-dev_"$version"_*.deb)
dpkg-deb --extract "$deb" deb
says './usr/bin/kubectl-rootward -> rootward' dpkg-deb --contents "$deb"
says './usr/bin/kubectl_complete-rootward -> rootward' dpkg-deb --contents "$deb"
none "the program's package also holds" find deb -type f ! -path deb/usr/bin/rootward
says ', stripped' file deb/usr/bin/rootward
multiarch=$(dpkg-architecture --query DEB_HOST_MULTIARCH)
while read -r library; do
  package=$(dpkg-query --search "*/lib/$multiarch/$library" | sed -n '1s/:.*//p')
  says "$package (>=" dpkg-deb --field "$deb" Depends
done < <(objdump -p deb/usr/bin/rootward | sed -n 's/^ *NEEDED *//p')
says libssl dpkg-deb --field "$deb" Depends
says libnghttp2 dpkg-deb --field "$deb" Depends
says prometheus-cpp-dev dpkg-deb --field "$dev" Depends

# The tarball holds what the two packages do.
mkdir tarball
tar -xf packages/rootward-"$version"-linux-*.tar.gz -C tarball --strip-components=1
dpkg-deb --extract "$dev" both
cp -a deb/usr both
quietly diff --recursive --brief both/usr tarball
quietly ls tarball/include/rootward/rootward.hpp
says rootward-config.cmake find tarball
says "rootward $version" tarball/bin/rootward --version

step "Building the image, and unpacking its layers"
build_image() { "$root/scripts/image" --program "$built/bin/rootward" "$@"; }
(umask 077 && says "$scratch/an image.tar" build_image --output "an image.tar")
quietly build_image --output=again.tar
quietly cmp "an image.tar" again.tar
refuses 'is a folder' build_image --output .
refuses 'is not rootward' "$root/scripts/image" --program /bin/true
quietly skopeo copy "oci-archive:an image.tar" oci:layout:copy
quietly umoci raw unpack --rootless --image layout:copy image
setting() { skopeo inspect --config --format "$1" oci:layout:copy; }
user=$(setting '{{.Config.User}}')
entry_point=$(setting '{{index .Config.Entrypoint 0}}')
says "$version" setting '{{index .Config.Labels "org.opencontainers.image.version"}}'
none "another user cannot use these" find image ! -type l '(' ! -perm -o=r -o -perm -u=x ! -perm -o=x ')'
says 'Package: libc6' cat image/var/lib/dpkg/status.d/libc6
says libnghttp2.so.14 find image -name 'libnghttp2*'
says "rootward $version" "$here/as_image.sh" "$user" "$entry_point" image --version
for line in "rootward:$version" "USER $user" "ENTRYPOINT [\"$entry_point\"]"; do
  says "$line" cat "$root/Dockerfile"
done
image_tree=$root/scripts/image-tree
refuses 'is not an empty folder' "$image_tree" image "$built/bin/rootward"
refuses 'is not a program' "$image_tree" other ./absent
refuses 'is not a dynamically linked program' "$image_tree" other "$image_tree"

# The chroot must be as strict as the docs say.
quietly "$image_tree" probe dash
refuses 'Permission denied' "$here/as_image.sh" "$user" /usr/bin/dash probe -c 'echo >/file'
quietly "$image_tree" identity id
says 'uid=65532(nonroot) gid=65532(nonroot)' "$here/as_image.sh" "$user" /usr/bin/id identity

step "Running the .deb's program and the image as sidecars"
await test -f cluster/env
# shellcheck source=/dev/null
source cluster/env
quietly kubectl create rolebinding sidecars --clusterrole=cluster-admin --serviceaccount=default:default
quietly kubectl create deployment broken --image=rootward.test/crashing
start_sidecar deb "$scratch/deb/usr/bin/rootward"
start_sidecar image "$here/as_image.sh" "$user" "$entry_point" "$scratch/image"
check_sidecar deb
check_sidecar image

step "Running the kubectl plugin"
says 'Deployment default/deb: complete' kubectl rootward status --watch deployment/deb --timeout 1m
refuses 'failed (CrashLooping)' kubectl rootward status deployment/broken
says 'Usage: kubectl rootward COMMAND' kubectl rootward --help
for command in status owners sidecar uninstall; do
  says "Usage: kubectl rootward $command" kubectl rootward "$command" --help
  says "Usage: rootward $command" deb/usr/bin/rootward "$command" --help
done
