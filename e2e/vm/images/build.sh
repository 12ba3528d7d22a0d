#!/bin/bash
# build.sh FOLDER PIECE: builds one piece of the virtual machines in FOLDER, from Debian 13's and conda-forge's packages.
# Disks are plain files: no loop device, no mount of an image, and no boot loader tool that looks for disks.
# A piece is built under another name and then renamed, so one that exists is whole.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
cd "$1"
W=$PWD
MIRROR=$(awk '/^URIs:/ { print $2; exit }' /etc/apt/sources.list.d/debian.sources)
SOURCE="deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $MIRROR trixie main"
DISK_MIB=4096

# in_root ROOT COMMAND...: a chroot with no network, no /sys, and no disk in its /dev.
in_root() {
  local root=$1
  shift
  unshare --mount --net --pid --fork --kill-child --mount-proc="$root/proc" \
    chroot "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive LC_ALL=C "$@"
}

# variant DESTINATION PACKAGE...: a copy of the root with more packages, fetched by an apt with a state of its own.
variant() {
  local root=$1 state=$1/apt
  shift
  cp -a "$W/root" "$root"
  mkdir -p "$state"/{lists,archives}/partial
  echo "$SOURCE" > "$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State=$state"
    -o "Dir::Cache=$state" -o "Dir::State::status=$root/var/lib/dpkg/status" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  "${apt[@]}" --download-only --no-install-recommends install "$@"
  install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d" <<< $'#!/bin/sh\nexit 101'
  in_root "$root" sh -c 'dpkg --force-unsafe-io --auto-deconfigure -i /apt/archives/*.deb'
  rm -r "$state" "$root/usr/sbin/policy-rc.d"
}

kernel_arguments() { (. "$1/etc/default/grub" && echo "$GRUB_CMDLINE_LINUX"); }

# Only for the first boot: update-grub in the guest replaces it.
first_boot_entry() {
  printf 'linux /vmlinuz root=LABEL=root ro %s\ninitrd /initrd.img\nboot\n' "$(kernel_arguments "$1")" > "$1/boot/grub/grub.cfg"
}

# make_disk TREE IMAGE: one ext4 partition, and GRUB for a BIOS.
make_disk() {
  truncate -s "${DISK_MIB}M" "$2"
  echo 'start=2048, type=83, bootable' | sfdisk -q --no-reread --no-tell-kernel "$2"
  mke2fs -q -t ext4 -L root -E offset=1048576,lazy_itable_init=0,lazy_journal_init=0 -d "$1" "$2" "$((DISK_MIB - 1))M"
  dd if="$W/root/boot/grub/i386-pc/boot.img" of="$2" bs=440 count=1 conv=notrunc status=none
  dd if="$W/root/boot/grub/i386-pc/core.img" of="$2" bs=512 seek=1 conv=notrunc status=none
}

# The layer that pods run on: Node.js, and a shell with chroot. It is unpacked here, where that costs least.
base_layer() {
  in_root "$1" bash -ec '
    mkdir -p /layer/usr/{bin,lib,lib64} /layer/{etc,tmp}
    ln -s usr/bin usr/lib usr/lib64 /layer
    cp -L --parents /usr/bin/{node,busybox} $(ldd /usr/bin/node | grep -o "/[^ ]*") /layer
    cp -rL --parents /usr/share/nodejs /layer
    for tool in sh chroot sleep; do ln -s busybox /layer/usr/bin/$tool; done
    tar -C /layer -cf /layer.tar . && rm -r /layer'
  sha256sum < "$1/layer.tar" | cut -c-64 > "$1/usr/lib/lab-layer"
  stat -c %s "$1/layer.tar" >> "$1/usr/lib/lab-layer"
  echo '{"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/bin/sleep", "inf"]},
    "rootfs": {"type": "layers", "diff_ids": ["sha256:'"$(head -n 1 "$1/usr/lib/lab-layer")"'"]}}' > "$1/config.json"
  echo '[{"Config": "config.json", "RepoTags": ["localhost/lab/base:latest"], "Layers": ["layer.tar"]}]' > "$1/manifest.json"
  in_root "$1" bash -ec '
    mount --rbind / /mnt && cd /mnt && mount --move . / && exec chroot . bash -ec "
      containerd --config /dev/null --log-level warn &
      tar -c manifest.json config.json layer.tar | ctr -n k8s.io images import -
      kill \$! && wait && rm -r manifest.json config.json layer.tar /run/containerd"'
}

kubelet() {
  micromamba create --yes --quiet --prefix "$1.conda" --override-channels --channel conda-forge kubernetes-node=1.34
  cp "$1.conda/bin/kubelet" "$1"
}

key() {
  mkdir "$1"
  for name in driver rolled-out own; do ssh-keygen -q -t ed25519 -N '' -C "$name" -f "$1/$name"; done
}

# grub-pc is left out, because its installation script looks for disks.
root() {
  local packages=(systemd systemd-sysv udev dbus kmod procps iproute2 e2fsprogs openssh-server ca-certificates nodejs
    busybox-static sudo containerd runc linux-image-cloud-amd64 initramfs-tools zstd grub-pc-bin grub2-common)
  unshare --mount mmdebstrap --mode=root --variant=minbase --include="${packages[*]}" \
    --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' trixie "$1" "$SOURCE"
  # Nothing of the building machine stays in the guest.
  rm -f "$1"/etc/apt/{sources.list,sources.list.d/*,apt.conf.d/99*} "$1/var/lib/dbus/machine-id"
  truncate --size=0 "$1"/etc/{machine-id,resolv.conf}
  echo node > "$1/etc/hostname"
  echo '127.0.0.1 localhost' > "$1/etc/hosts"
  echo 'LABEL=root / ext4 defaults 0 1' > "$1/etc/fstab"
  base_layer "$1"
  cp -r --no-preserve=mode "$HERE/guest/." "$1"
  cp "$W/kubelet" "$1/usr/bin/"

  in_root "$1" sh -ec 'useradd -m -p "*" core; useradd -m -p "*" ops; usermod -p "*" root; mkdir -p -m 700 /root/.ssh /home/ops/.ssh'
  install -m 600 "$W/key/driver.pub" "$1/root/.ssh/authorized_keys"
  install -m 600 "$W/key/own.pub" "$1/home/ops/.ssh/authorized_keys"
  in_root "$1" chown -R ops: /home/ops

  in_root "$1" systemctl -q enable lab-link systemd-networkd containerd kubelet
  # Under emulation each unit costs about half a second.
  in_root "$1" systemctl -q mask {getty@,serial-getty@,getty-static,e2scrub_reap,modprobe@,grub-common}.service \
    {ldconfig,kmod-static-nodes,sshd-keygen}.service {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim}.timer \
    {dev-hugepages,dev-mqueue,sys-kernel-{debug,tracing,config},sys-fs-fuse-connections,run-lock}.mount \
    systemd-{networkd-wait-online,firstboot,journal-catalog-update,update-done,pstore,binfmt,random-seed}.service \
    systemd-{udev-load-credentials,network-generator,networkd-persistent-storage,sysusers,hwdb-update}.service \
    systemd-tmpfiles-setup-dev{,-early}.service proc-sys-fs-binfmt_misc.automount
  mkdir -p "$1"/etc/{systemd/system-generators,default/grub.d} "$1/boot/grub"
  for name in ssh sysv gpt-auto hibernate-resume tpm2; do
    ln -s /dev/null "$1/etc/systemd/system-generators/systemd-$name-generator"
  done

  cp -r "$1/usr/lib/grub/i386-pc" "$1/boot/grub/"
  in_root "$1" grub-editenv /boot/grub/grubenv create
  in_root "$1" grub-mkimage -O i386-pc -p '(hd0,msdos1)/boot/grub' -o /boot/grub/i386-pc/core.img biosdisk part_msdos ext2
  first_boot_entry "$1"
}

debian.img() { make_disk "$W/root" "$1"; }

# Debian, enforcing from its first boot.
selinux.img() {
  local tree=$1.tree
  variant "$tree" selinux-policy-default policycoreutils selinux-utils attr
  sed -i 's/^SELINUX=.*/SELINUX=enforcing/' "$tree/etc/selinux/config"
  sed -i 's/^GRUB_CMDLINE_LINUX="/&security=selinux /' "$tree/etc/default/grub"
  first_boot_entry "$tree"
  # Node.js needs executable memory. The runtime and the kubelet run unconfined, as a privileged pod does on CoreOS.
  in_root "$tree" bash -ec '
    setsebool -P -N allow_execmem on
    mount --bind / /mnt
    setfiles -F -m -r /mnt -c /etc/selinux/default/policy/policy.* /etc/selinux/default/contexts/files/file_contexts /mnt
    setfattr -n security.selinux -v system_u:object_r:bin_t:s0 /usr/bin/{containerd*,ctr,kubelet} /usr/sbin/runc'
  make_disk "$tree" "$1"
}

# The same Debian, booted from an ostree deployment.
ostree.img() {
  local tree=$1.tree sysroot=$1.tree/sysroot kernel
  variant "$tree" ostree ostree-boot dracut-core cpio
  kernel=$(ls "$tree/usr/lib/modules")
  in_root "$tree" dracut --quiet --force --no-hostonly --no-early-microcode --nostrip --compress 'zstd -3' \
    --modules 'base systemd systemd-initrd systemd-udevd systemd-journald systemd-tmpfiles dracut-systemd kernel-modules rootfs-block fs-lib udev-rules ostree' \
    --drivers 'virtio_blk virtio_pci' --filesystems ext4 "/usr/lib/modules/$kernel/initramfs.img" "$kernel"
  mv "$tree/boot/vmlinuz-$kernel" "$tree/usr/lib/modules/$kernel/vmlinuz"

  # ostree's layout: the OS in /usr, default configuration in /usr/etc, and all state in /var.
  mkdir "$tree/os"
  (
    cd "$tree/os"
    cp -al ../usr .
    cp -a ../etc usr/etc
    cp -a ../{bin,sbin,lib,lib64} .
    : > usr/etc/fstab
    mkdir boot dev proc run sys sysroot var
    mkdir -m 1777 tmp
    ln -s sysroot/ostree var/home var/opt .
    ln -s var/roothome root
    chmod -x usr/etc/grub.d/{05_debian_theme,10_linux,20_linux_xen,30_os-prober,30_uefi-firmware}
  )
  # The first deployment is made with no boot loader, so that grub-mkconfig never runs outside the guest.
  in_root "$tree" bash -ec "
    mkdir /sysroot; ostree admin init-fs --modern /sysroot; cd /sysroot/ostree/repo
    ostree config set sysroot.bootloader none; ostree config set core.fsync false
    ostree config set sysroot.bootprefix true # /boot is not a partition of its own
    ostree commit -b lab --tree=dir=/os
    ostree admin stateroot-init --sysroot=/sysroot debian
    OSTREE_SYSROOT_DEBUG=mutable-deployments ostree admin deploy --sysroot=/sysroot --os=debian \
      $(printf -- '--karg-append=%s ' root=LABEL=root rw $(kernel_arguments "$tree")) lab
    ostree config unset core.fsync; ostree config set sysroot.bootloader grub2
    cd /sysroot/ostree/deploy/debian/var; mkdir -p lib log/journal opt
    cp -a /home .; cp -a /root roothome; cp -a /var/lib/containerd lib/"
  awk '$1 == "options" {$1 = ""; o = $0} $1 == "linux" {l = $2} $1 == "initrd" {i = $2}
    END {print "linux " l o "\ninitrd " i "\nboot"}' "$sysroot"/boot/loader/entries/*.conf > "$sysroot/boot/loader/grub.cfg"
  cp -r "$W/root/boot/grub" "$sysroot/boot/"
  ln -sf ../loader/grub.cfg "$sysroot/boot/grub/grub.cfg"
  make_disk "$sysroot" "$1"
}

[ -e "$W/$2" ] && exit 0
rm -rf --one-file-system "$W/$2".partial*
"$2" "$W/$2.partial"
mv "$W/$2.partial" "$W/$2"
rm -rf --one-file-system "$W/$2".partial*
