version: 1
description: A kernel argument cuts the canary off the network; the guard on its host undoes it

cluster:
  nodes: 10
  bootTime: 2m
  daemonSets: [network]
  pools:
    worker:
      maxUnavailable: 3

steps:
  - title: The canary loses its network, undoes the update by itself, and no other node is touched
    apply:
      - { name: 60-mistake, kernelArguments: [sim.fault=no-network] }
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
          kernelArguments: { sim.fault=no-network: false }

  - title: Deleting the mistake clears the halt, with no reboot
    delete: 60-mistake
  - expect:
      reboots: 0
      pools:
        worker: { degraded: false }
