version: 1
description: An uninstall in the middle of a drain frees the nodes, and leaves their files and the users' configs

steps:
  # Either may go first, since the node that runs the controller goes last.
  - fault: { type: blockedDrain, node: worker-0 }
  - fault: { type: blockedDrain, node: worker-1 }
  - apply:
      - { name: 60-uninstall, files: { /etc/acme/uninstall.conf: "new\n" } }
  - expect:
      converged: false
      problem: is blocked
      touched: 1
      reboots: 0
      nodes:
        "*touched": { phase: blocked, cordoned: true, files: { /etc/acme/uninstall.conf: null } }
        "*": { cordoned: false, files: { /etc/acme/uninstall.conf: null } }
  - mcfg: [uninstall, --confirm]
  - run:
      node: master-0
      script: kubectl wait --for=delete namespace/openshift-machine-config-operator --timeout=10m
  - expect:
      atOnce: true
      reboots: 0
      nodes:
        master-0:
          commands:
            - { script: "kubectl get nodes worker-0 worker-1 -o jsonpath='{..taints}'", prints: "" }
            - { script: kubectl get machineconfigs 00-worker 60-uninstall }
        "*":
          cordoned: false
          files: { /etc/acme/site.conf: "last\n", /etc/acme/uninstall.conf: null }
