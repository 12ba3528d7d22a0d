version: 1
description: With no health gate, an argument that panics and one that hangs each leave one node back on its old config
cluster: { os: debian, nodes: 2, masters: 0 }

steps:
  - expect: { reboots: 0 }
  - title: An argument that panics
    apply: [{ name: 50-bad, kernelArguments: [init=/bin/false] }]
  - expect:
      converged: false
      touched: 1
      reboots: 2
      pools: { worker: { degraded: true } }
      nodes: &unchanged
        worker-0: { config: initial, cordoned: false, kernelArguments: { init=/bin/false: false, init=/bin/sh: false } }
        worker-1: { config: initial, cordoned: false, phase: idle }

  - title: An argument that hangs, and a power cycle
    apply: [{ name: 50-bad, kernelArguments: [init=/bin/sh] }]
  - {
      when: { phase: rebooting, node: worker-0 },
      after: 90s,
      expect: { atOnce: true, nodes: { worker-0: { phase: rebooting } } },
    }
  - fault: { type: powerCut, node: worker-0 }
  - expect: { converged: false, reboots: 0, pools: { worker: { degraded: true } }, nodes: *unchanged }

  - delete: 50-bad
  - expect: { reboots: 0 }
