version: 1
description: A node is Ready but its network pod crashes; with onFailure Halt, it is kept so until the mistake is deleted

cluster:
  nodes: 3
  daemonSets: [network]
  pools:
    worker:
      rollout: { onFailure: Halt }

steps:
  - title: The pool halts at the first node, and names the pod's DaemonSet
    apply:
      - { name: 60-mistake, kernelArguments: [sim.fault=crashing-pod] }
  - expect:
      converged: false
      problem: halted
      touched: 1
      reboots: 1
      pools:
        worker: { degraded: true, says: [worker-0, default/network] }

  - title: Deleting the mistake brings the node back, though it uses all of the budget
    delete: 60-mistake
  - expect:
      touched: 1
      reboots: 1
      nodes:
        "*": { config: initial, cordoned: false }
