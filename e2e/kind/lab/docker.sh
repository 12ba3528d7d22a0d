#!/bin/bash
# In the lab: starts a Docker engine, whose socket is in the lab's own /run.
set -euo pipefail
[ -z "$(ip route show default)" ]

open_files=$(ulimit -Hn)
setsid dockerd --data-root "$LAB/docker" --storage-driver overlay2 --exec-opt native.cgroupdriver=cgroupfs \
  --default-ulimit "nofile=$open_files:$open_files" > "$LAB/dockerd.log" 2>&1 < /dev/null &
for _ in {1..240}; do
  # The nodes' entrypoint derives each pod network from the last byte of an address in this subnet.
  docker network create --subnet 172.30.0.0/24 kind > /dev/null 2>&1 && exit
  sleep 0.5
done
tail "$LAB/dockerd.log" >&2
exit 1
