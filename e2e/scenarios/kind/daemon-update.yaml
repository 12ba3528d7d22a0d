version: 1
description: The daemons are replaced in mid-rollout, and the new ones finish it

steps:
  # Either may go first, since the node that runs the controller goes last.
  - fault: { type: blockedDrain, node: worker-0 }
  - fault: { type: blockedDrain, node: worker-1 }
  - apply:
      - { name: 60-daemon-update, files: { /etc/acme/daemon-update.conf: "new\n" } }
  - expect:
      converged: false
      problem: is blocked
      touched: 1
      reboots: 0
      nodes:
        "*touched": { phase: blocked, cordoned: true, files: { /etc/acme/daemon-update.conf: null } }
        "*": { cordoned: false, files: { /etc/acme/daemon-update.conf: null } }
  - run:
      node: master-0
      script: |
        k() { kubectl -n openshift-machine-config-operator "$@"; }
        k get pods -l k8s-app=machine-config-daemon -o name >/tmp/daemons
        k rollout restart daemonset/machine-config-daemon
        k rollout status daemonset/machine-config-daemon --timeout=10m
        ! k get pods -o name | grep -F -f /tmp/daemons
  - endFaults: true
  - expect:
      reboots: 2
      nodes:
        master-0: {}
        "*": { cordoned: false, files: { /etc/acme/daemon-update.conf: "new\n" } }
