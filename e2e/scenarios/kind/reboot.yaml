version: 1
description: A disruption budget holds a drain until it is lifted; then each worker is drained and reboots once

cluster: { masters: 1, nodes: 2, os: debian }

steps:
  - fault: { type: blockedDrain, node: worker-0 }
  - apply:
      - { name: 60-reboot, files: { /etc/acme/reboot.conf: "new\n" } }
  - expect:
      converged: false
      problem: the drain of worker-0 is blocked
      reboots: 0
      nodes:
        worker-0: { cordoned: true, files: { /etc/acme/reboot.conf: null } }
  - endFaults: true
  - expect:
      reboots: 2
      nodes:
        master-0: {}
        "*": { cordoned: false, files: { /etc/acme/reboot.conf: "new\n" } }
