#!/bin/bash
# Downloads the lab's pieces into $PIECES, from Debian and conda-forge. Nothing is installed on this machine.
# A piece is built under another name and then renamed, so one that exists is whole, and is kept.
set -euo pipefail
: "${PIECES:?the folder for the downloads}"
SOURCES=/etc/apt/sources.list.d/debian.sources

# apt with a state of its own: fetch_debs SUITE DESTINATION PACKAGE...
fetch_debs() {
  local suite=$1 destination=$2 state=$2/.apt
  shift 2
  mkdir -p "$state"/{lists/partial,cache}
  touch "$state/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "$(awk '/^URIs:/ { print $2; exit }' "$SOURCES") $suite main" > "$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state/cache"
    -o APT::Sandbox::User=root)
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download "$@")
  for deb in "$state"/*.deb; do dpkg -x "$deb" "$destination"; done
  rm -r "$state"
}

tools() {
  fetch_debs bookworm "$1" mmdebstrap iproute2 libbpf1 libmnl0 runc tini iptables libip4tc2 libip6tc2 libxtables12 \
    libnetfilter-conntrack3 libnfnetlink0 libnftnl11
  # Debian 12's Docker cannot start a privileged container without every capability. These builds need only its glibc.
  fetch_debs trixie "$1" docker.io docker-cli containerd etcd-server
}

root() {
  local packages=(systemd systemd-sysv dbus runc containernetworking-plugins iptables iproute2 conntrack procps
    util-linux mount kmod ca-certificates busybox-static openssh-server)
  PATH=$PATH:$PIECES/tools/usr/bin unshare --mount mmdebstrap --mode=root --variant=minbase \
    --include="${packages[*]}" --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' bookworm "$1" "$SOURCES"
  rm -f "$1"/etc/apt/apt.conf.d/99* "$1"/var/lib/dbus/machine-id "$1"/etc/hostname
  truncate --size=0 "$1"/etc/{machine-id,resolv.conf}
}

balancer() {
  PATH=$PATH:$PIECES/tools/usr/bin mmdebstrap --variant=extract --include=haproxy,busybox-static bookworm "$1" "$SOURCES"
}

conda() { micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"; }
kubernetes() { conda "$1" kubernetes-kind=0.31 kubernetes-{client,node,server}=1.34.3; }
nodejs() { conda "$1" nodejs=24; }
helm() { conda "$1" kubernetes-helm; }

mkdir -p "$PIECES"
for piece in tools root balancer kubernetes nodejs helm; do
  [ -d "$PIECES/$piece" ] && continue
  rm -rf --one-file-system "$PIECES/$piece.partial"
  "$piece" "$PIECES/$piece.partial"
  mv "$PIECES/$piece.partial" "$PIECES/$piece"
done
