#!/bin/bash
# In the lab: builds localhost/lab/node, which kind can boot, and localhost/lab/nodejs, a base for the Containerfile.
set -euo pipefail
REPOSITORY=localhost/lab
BIN=$PIECES/kubernetes/bin
ROOT=$PIECES/root
BUILD=$LAB/build
NODE=$BUILD/node
VERSION=$(kubeadm version -o short)

# add_program IMAGE FILE: with the libraries that it needs. Even the "static" programs name the loader.
add_program() {
  mkdir -p "$BUILD/$1"/{usr/local/{bin,lib},run,tmp}
  cp "$2" "$BUILD/$1/usr/local/bin/"
  for library in /lib64/ld-linux-x86-64.so.2 $(ldd "$2" 2> /dev/null | grep -o '/[^ ]*'); do
    case $library in
      "$PIECES"/*) cp -L "$library" "$BUILD/$1/usr/local/lib/" ;;
      *) cp -L --parents "$library" "$BUILD/$1" ;;
    esac
  done
}

# import_image IMAGE TAG [OPTION...]
import_image() {
  tar -C "$BUILD/$1" -c . |
    docker import -c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' "${@:3}" - "$REPOSITORY/$1:$2"
}

# The node's containerd imports these when it first starts.
preload() {
  import_image "$@"
  docker save "$REPOSITORY/$1:$2" -o "$NODE/kind/images/$1.tar"
  docker rmi "$REPOSITORY/$1:$2"
}

add_iptables() {
  local programs=(/usr/sbin/{xtables-legacy-multi,conntrack}) plugins=/usr/lib/x86_64-linux-gnu/xtables
  {
    printf '%s\n' "${programs[@]}" $plugins
    chroot "$ROOT" ldd "${programs[@]}" $plugins/libxt_{statistic,connlabel}.so | grep -o '/[^ :]*'
  } | sort -u | chroot "$ROOT" tar -c --dereference --hard-dereference -T - | tar -C "$BUILD/$1" -x
  for tool in ip{,6}tables{,-save,-restore}; do ln -s xtables-legacy-multi "$BUILD/$1/usr/sbin/$tool"; done
}

kubernetes_images() {
  add_program pause "$ROOT/bin/busybox"
  # It has to end on SIGTERM, or each reboot waits 90 s for it.
  preload pause 1 -c 'ENTRYPOINT ["busybox", "sh", "-c", "trap exit TERM; busybox sleep inf & wait"]'
  add_program etcd /usr/bin/etcd
  preload etcd 3.5.16-0
  for program in kube-{apiserver,controller-manager,scheduler,proxy}; do
    add_program "$program" "$BIN/$program"
    if [ "$program" = kube-proxy ]; then add_iptables "$program"; fi
    preload "$program" "$VERSION"
  done
}

# A node shares this machine's kernel and sees its devices, so whatever would touch either is masked.
mask_units() {
  local units=(systemd-{udevd,udev-trigger,sysctl,binfmt,modules-load,remount-fs,pstore}.service
    getty.target {getty@,getty-static,console-getty,serial-getty@,modprobe@,kmod-static-nodes,e2scrub_reap}.service
    proc-sys-fs-binfmt_misc.{mount,automount} sys-kernel-{debug,tracing,config}.mount
    {sys-fs-fuse-connections,dev-hugepages}.mount systemd-journald-audit.socket
    {fstrim,e2scrub_all,apt-daily,apt-daily-upgrade,dpkg-db-backup}.timer)
  for unit in "${units[@]}"; do ln -s /dev/null "$NODE/etc/systemd/system/$unit"; done
}

node_image() {
  cp -r "$(dirname "$0")/node/." "$NODE"
  cp "$BIN"/{kubeadm,kubelet,kubectl} /usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$NODE/usr/bin/"
  printf %s "$VERSION" > "$NODE/kind/version"
  # kind applies these two, and the lab needs nothing from them.
  for addon in cni storage; do
    kubectl create configmap "lab-$addon" --dry-run=client -o json > "$NODE/kind/manifests/default-$addon.yaml"
  done
  for unit in {containerd,kubelet}.service; do ln -s "../$unit" "$NODE/etc/systemd/system/multi-user.target.wants/"; done
  mask_units
  mount -t overlay overlay -o "lowerdir=$NODE:$ROOT" "$NODE"
  import_image node latest -c 'ENV container=docker' -c 'STOPSIGNAL SIGRTMIN+3' \
    -c 'ENTRYPOINT ["bash", "/usr/local/sbin/boot.sh"]'
  umount "$NODE"
}

nodejs_image() {
  add_program nodejs "$PIECES/nodejs/bin/node"
  mkdir -p "$BUILD/nodejs/bin"
  cp "$ROOT/bin/busybox" "$BUILD/nodejs/bin/"
  chroot "$BUILD/nodejs" /bin/busybox --install -s /bin
  import_image nodejs latest
}

# kind puts this in front of several masters. It writes the config with cp, and then sends SIGHUP.
balancer_image() {
  local root=$BUILD/balancer config=/usr/local/etc/haproxy/haproxy.cfg
  cp -a "$PIECES/balancer" "$root"
  mkdir -p "$root"/usr/local/{bin,etc/haproxy}
  for tool in cp kill mkdir; do ln -s /bin/busybox "$root/usr/local/bin/$tool"; done
  printf 'frontend first\n  bind *:6443\n' > "$root$config"
  # kind asks for more connections than a lab may have open files.
  printf 'global\n  no strict-limits\n' > "$root/limits.cfg"
  import_image balancer latest -c "ENTRYPOINT [\"haproxy\", \"-W\", \"-db\", \"-f\", \"$config\", \"-f\", \"/limits.cfg\"]"
  docker tag "$REPOSITORY/balancer" "$(grep -aoE 'kindest/haproxy:v[-.0-9a-z]{1,40}-g[0-9a-f]{8}' "$BIN/kind")"
}

mkdir -p "$NODE"/{kind/{images,manifests},usr/bin,etc/systemd/system/multi-user.target.wants}
kubernetes_images
node_image
nodejs_image
balancer_image
rm -r "$BUILD"
