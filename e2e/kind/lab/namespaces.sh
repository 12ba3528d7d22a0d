#!/bin/bash
# The lab: PID, mount, network, cgroup, UTS and IPC namespaces of its own, with no route out.
#   namespaces.sh hold        makes it, prints "ready", and ends all that is in it when standard input closes
#   namespaces.sh run CMD...  runs a command in it
set -euo pipefail
: "${LAB:?the folder for the state of the lab}" "${PIECES:?the folder that fetch.sh filled}"

# In each hierarchy, a child of the cgroup that we are in, so that its limits still hold.
make_cgroups() {
  local controller path group
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    group=/sys/fs/cgroup/${controller:-unified}${path%/}/mcfg-lab-$$
    mkdir "$group"
    echo "$group" >> "$LAB/cgroups"
    if [ "$controller" = cpuset ]; then
      for setting in cpuset.{cpus,mems}; do cat "$group/../$setting" > "$group/$setting"; done
    fi
  done < /proc/self/cgroup
}

join_cgroups() {
  while read -r group; do echo $BASHPID > "$group/cgroup.procs"; done < "$LAB/cgroups"
}

# A cgroup stays busy for a moment after its last process has gone.
remove_cgroups() {
  while read -r group; do
    for _ in {1..100}; do
      find "$group" -depth -type d -delete 2> /dev/null && continue 2
      sleep 0.2
    done
    echo "could not remove $group" >&2
    exit 1
  done < "$LAB/cgroups"
}

mount_cgroups() {
  local controller folder
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controller _; do
    folder=${controller#name=}
    folder=/sys/fs/cgroup/${folder:-unified}
    mkdir "$folder"
    case $controller in
      '') mount -t cgroup2 cgroup2 "$folder" ;;
      name=*) mount -t cgroup -o "none,$controller" cgroup "$folder" ;;
      *) mount -t cgroup -o "$controller" cgroup "$folder" ;;
    esac
  done < /proc/self/cgroup
}

# The unpacked tools appear installed, and what is written to /etc and /usr stays in the lab.
overlay_tools() {
  for folder in etc usr; do
    local layer=$LAB/overlay/$folder
    mkdir -p "$layer"/{upper,work}
    mount -t overlay overlay \
      -o "lowerdir=$PIECES/tools/$folder:/$folder,upperdir=$layer/upper,workdir=$layer/work" "/$folder"
  done
  mkdir -p /lib/modules
  echo 'nameserver 127.0.0.1' > /etc/resolv.conf
  for tool in ip{,6}tables{,-save,-restore}; do ln -sf xtables-legacy-multi "/usr/sbin/$tool"; done
}

init() {
  [ $$ = 1 ]
  umount -R /sys
  mount -t sysfs sysfs /sys
  mount_cgroups
  for folder in /run /opt; do mount -t tmpfs tmpfs $folder; done
  overlay_tools
  for folder in /proc/sys/{kernel,vm,fs}; do mount --bind -o ro "$folder" "$folder"; done
  mount --make-rshared /
  ip link set lo up
  echo ready
  exec tini-static -- cat
}

case $1 in
  hold)
    : > "$LAB/cgroups"
    trap remove_cgroups EXIT
    make_cgroups
    (
      join_cgroups
      echo $BASHPID > "$LAB/unshare.pid"
      exec unshare --pid --fork --kill-child --mount --net --cgroup --uts --ipc --mount-proc bash "$0" init
    )
    ;;
  init) init ;;
  run)
    shift
    join_cgroups
    exec nsenter --target "$(pgrep --parent "$(cat "$LAB/unshare.pid")")" --pid --mount --net --cgroup --uts --ipc \
      env --ignore-environment --chdir="$LAB" LAB="$LAB" PIECES="$PIECES" HOME="$LAB" DOCKER_BUILDKIT=0 \
      PATH="$PIECES/kubernetes/bin:$PIECES/helm/bin:/usr/sbin:/usr/bin:/sbin:/bin" "$@"
    ;;
esac
