version: 1
description: Two mistakes that show only some time after the boot each reach one node, which comes back by itself

steps:
  - apply:
      - name: fails-later
        role: a
        units:
          - name: fails-later.service
            enabled: true
            contents: |
              [Service]
              ExecStart=sh -c 'sleep 60; exit 1'
              [Install]
              WantedBy=multi-user.target
      # The node's own disk is this machine's, so the unit first gives the kubelet a small one. kind turns the
      # kubelet's watch on the disk off, so only the daemon can tell.
      - name: fills-the-disk
        role: b
        units:
          - name: fills-the-disk.service
            enabled: true
            contents: |
              [Unit]
              Before=kubelet.service
              [Service]
              ExecStartPre=sh -ec 'mount -t tmpfs -o size=64m tmpfs /mnt; cp -a /var/lib/kubelet/. /mnt; mount --bind /mnt /var/lib/kubelet'
              ExecStart=sh -c 'sleep 30; head -c 64m /dev/zero >/mnt/log; exec sleep infinity'
              [Install]
              WantedBy=multi-user.target
  - expect:
      converged: false
      touched: 2
      pools:
        a: &halted { updated: 0, degraded: true, says: [halted] }
        b: *halted
      nodes:
        "*": { phase: idle, cordoned: false, config: initial }
  - delete: fails-later
  - delete: fills-the-disk
  - expect: { reboots: 0 }
