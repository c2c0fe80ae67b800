#!/usr/bin/env bash
# Builds the image and draws an ID from it, validates the Compose file, and applies the Kubernetes
# manifest to a real API server on loopback. It needs root and micromamba, but no container engine.
#   scripts/check-containers.sh [image|manifests]...
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/servers.sh
source "$root/scripts/lib/servers.sh"

((EUID == 0)) || fail "Run this as root."
work=$(mktemp -d)
trap 'stop_all; rm -rf "$work"' EXIT
cd "$work"

check_image() {
  need_packages mmdebstrap:mmdebstrap buildah:buildah curl:curl
  local buildah=(buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs)
  mmdebstrap --quiet --variant=apt bookworm base.tar
  local base
  base=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add --quiet "$base" base.tar /
  "${buildah[@]}" commit --quiet --rm "$base" base
  "${buildah[@]}" build --quiet --isolation chroot --pull-never --build-arg BASE=localhost/base --tag leafd "$root"

  # It runs as the image says, with a read-only root and a copy of the image's volume.
  describe() { "${buildah[@]}" inspect --type image --format "$1" leafd; }
  local files user variables port
  files=$("${buildah[@]}" mount "$("${buildah[@]}" from --pull-never leafd)")
  user=$(describe '{{.OCIv1.Config.User}}')
  read -ra variables <<<"$(describe '{{range .OCIv1.Config.Env}}{{.}} {{end}}')"
  port=$(free_port 18050)
  cp -a "$files/var/lib/leafd" volume
  # shellcheck disable=SC2016 # The inner shell expands these.
  start unshare --mount sh -c 'mount -o bind,ro "$0" "$0" && mount --bind volume "$0/var/lib/leafd" && exec "$@"' \
    "$files" env -i "${variables[@]}" "$(command -v chroot)" --userspec "$user" "$files" \
    "$(describe '{{index .OCIv1.Config.Entrypoint 0}}')" --listen "127.0.0.1:$port" 2>log
  wait_until log grep listening log
  [[ $(curl --noproxy '*' -fsS "http://127.0.0.1:$port/api/segment/get/leaf-segment-test") == 1 ]] ||
    fail "The image serves no ID: $(<log)"
  echo "The image has $(du -sm "$files" | cut -f1) MB, and served an ID as the user $user."
}

check_manifests() {
  local tools=$root/build/kubernetes
  [[ -d $tools ]] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
    kubernetes-server kubernetes-client etcd docker-compose
  "$(find "$tools" -name docker-compose -type f | head -1)" --file "$root/packaging/containers/compose.yaml" config --quiet
  echo "Compose accepts its file."

  local etcd peer api
  etcd=$(free_port 18030) peer=$(free_port $((etcd + 1))) api=$(free_port $((peer + 1)))
  start "$tools/bin/etcd" --data-dir etcd --listen-peer-urls "http://127.0.0.1:$peer" \
    --listen-client-urls "http://127.0.0.1:$etcd" --advertise-client-urls "http://127.0.0.1:$etcd" 2>log
  wait_until log is_listening "$etcd"
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  openssl genrsa -out accounts.key 2048 2>/dev/null
  start "$tools/bin/kube-apiserver" --etcd-servers "http://127.0.0.1:$etcd" --bind-address 127.0.0.1 \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --secure-port "$api" --cert-dir certificates \
    --token-auth-file tokens.csv --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer leafd \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key 2>log
  local kubectl=("$tools/bin/kubectl" --server "https://127.0.0.1:$api" --token "$token" --cache-dir cache
    --certificate-authority certificates/apiserver.crt --warnings-as-errors)
  wait_until log "${kubectl[@]}" get namespace default
  # The server then also warns if the pods would break the strictest of its security standards.
  "${kubectl[@]}" label namespace default pod-security.kubernetes.io/warn=restricted >/dev/null
  "${kubectl[@]}" apply --validate=strict --filename "$root/packaging/containers/kubernetes.yaml"
  echo "$("$tools/bin/kube-apiserver" --version) accepts the manifest."
}

(($# > 0)) || set -- image manifests
for part in "$@"; do
  case $part in
    image) check_image ;;
    manifests) check_manifests ;;
    *) fail "The parts are image and manifests." ;;
  esac
done
