#!/usr/bin/env bash
# Usage: as_image.sh USER ENTRY_POINT TREE [ARGUMENT...]
# Runs an image's entry point as its user, in a chroot of TREE that it cannot write to.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
user=$1
entry_point=$2
tree=$3
shift 3

# In a Pod of the local cluster, this stands for the kubelet's mount.
if [[ -n ${ROOTWARD_SERVICE_ACCOUNT_DIR:-} ]]; then
  chmod -R u+w "$tree"
  install -D -m 644 -t "$tree/var/run/secrets/kubernetes.io/serviceaccount" \
    "$ROOTWARD_SERVICE_ACCOUNT_DIR"/{token,ca.crt,namespace}
  unset ROOTWARD_SERVICE_ACCOUNT_DIR
fi
chmod -R a-w "$tree"

if ((EUID == 0)); then exec chroot --userspec="$user" --groups= "$tree" "$entry_point" "$@"; fi
if ! unshare --user true; then
  echo "this needs root, or user namespaces; ./scripts/test -LE package leaves it out" >&2
  exit 1
fi
exec unshare --map-user="${user%:*}" --map-group="${user#*:}" --root="$tree" "$entry_point" "$@"
