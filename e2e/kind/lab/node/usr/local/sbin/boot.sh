#!/bin/bash
# A node's PID 1 until systemd takes over. As on kind's stock image, the boot id stays the same across reboots.
set -euo pipefail
[ $$ = 1 ]
# kind gives a node 30 s to print this line or to finish booting, which is too little on a busy machine.
echo 'detected cgroup v1'

mount -o remount,ro /sys
for folder in /proc/sys/{kernel,vm,fs}; do mount --bind -o ro "$folder" "$folder"; done

# The kubelet would set these for the whole machine. It finds these private copies already right.
mkdir -p /run/lab
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1; do
  path=${setting%=*}
  echo "${setting#*=}" > "/run/lab/${path#*/}"
  mount --bind "/run/lab/${path#*/}" "/proc/sys/$path"
done

mount --make-rshared /
for tool in ip{,6}tables; do update-alternatives --quiet --set "$tool" "/usr/sbin/$tool-legacy"; done

# One pod network for each node, numbered after the node's address, and a route to each neighbour's.
address=$(ip -4 -o address show eth0 | awk '{ sub("/.*", "", $4); print $4 }')
own=${address##*.}
for other in {2..16}; do
  [ "$other" = "$own" ] || ip route replace "10.244.$other.0/24" via "${address%.*}.$other"
done
mkdir -p /etc/cni/net.d
cat > /etc/cni/net.d/10-lab.conflist << END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": {"type": "host-local",
  "dataDir": "/run/cni-ipam", "subnet": "10.244.$own.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END

# Importing these is most of a worker's first boot.
[[ $HOSTNAME = *-control-plane* ]] || rm -f /kind/images/{etcd,kube-{apiserver,controller-manager,scheduler}}.tar

exec /lib/systemd/systemd
