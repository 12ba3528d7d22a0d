version: 1
description: A disruption budget holds a drain until it is lifted; then each worker is drained and reboots once

cluster: { masters: 1, nodes: 2, os: debian }

steps:
  # Either may go first, since the node that runs the controller goes last.
  - fault: { type: blockedDrain, node: worker-0 }
  - fault: { type: blockedDrain, node: worker-1 }
  - apply:
      - { name: 60-reboot, files: { /etc/acme/reboot.conf: "new\n" } }
  - expect:
      converged: false
      problem: is blocked
      touched: 1
      reboots: 0
      nodes:
        "*touched": { phase: blocked, cordoned: true, files: { /etc/acme/reboot.conf: null } }
        "*": { cordoned: false, files: { /etc/acme/reboot.conf: null } }
  - endFaults: true
  - expect:
      reboots: 2
      nodes:
        master-0: {}
        "*": { cordoned: false, files: { /etc/acme/reboot.conf: "new\n" } }
