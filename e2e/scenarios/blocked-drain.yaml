version: 1
description: A disruption budget blocks the first drain; deleting the config calls the drain off

cluster:
  nodes: 3
  workloads:
    - { name: database, replicas: 1, minAvailable: 1, nodes: [worker-0] }

steps:
  - title: The pool names the pod and the budget that hold the drain, and forces nothing
    apply:
      - { name: 60-mistake, kernelArguments: [nosmt] }
  - expect:
      converged: false
      problem: the drain of worker-0 is blocked
      reboots: 0
      pools:
        worker: { says: [default/database-0] }
      nodes:
        worker-0: { phase: blocked, cordoned: true }

  - title: Deleting the config calls the drain off, with no reboot
    delete: 60-mistake
  - expect:
      reboots: 0
      nodes:
        "*": { config: initial, cordoned: false }
