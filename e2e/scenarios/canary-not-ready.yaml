version: 1
description: A kernel argument leaves the canary NotReady; the pool halts and sends it back

cluster:
  nodes: 10
  bootTime: 2m
  daemonSets: [network]
  pools:
    worker:
      maxUnavailable: 3

steps:
  - title: The canary's kubelet stays NotReady, so it is sent back and no other node is touched
    apply:
      - { name: 60-mistake, kernelArguments: [sim.fault=not-ready] }
  - expect:
      converged: false
      problem: halted
      touched: 1
      reboots: 2
      pools:
        worker: { degraded: true, says: [worker-0, Ready is] }
      nodes:
        "*":
          config: initial
          phase: idle
          cordoned: false
          kernelArguments: { sim.fault=not-ready: false }

  - title: Deleting the mistake clears the halt, with no reboot
    delete: 60-mistake
  - expect:
      reboots: 0
      pools:
        worker: { degraded: false }
