#!/usr/bin/env bash
# The sample's committed manifests are what it prints. Usage: manifests_test.sh PROGRAM SAMPLE_FOLDER
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
env -i "PATH=$PATH" "$2/write-deploy" "$1" "$scratch"
diff -ru "$2/deploy" "$scratch" || {
  echo "To update them: $2/write-deploy $1 $2/deploy"
  exit 1
}
