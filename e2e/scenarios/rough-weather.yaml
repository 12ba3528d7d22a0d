version: 1
description: A staged rollout goes on through a failed boot, a power cut, a partition and restarts of everything

cluster:
  nodes: 8
  bootTime: 800ms
  workloads:
    - { name: web, replicas: 6, minAvailable: 4 }
  daemonSets: [network]
  pools:
    worker:
      maxUnavailable: 2
      rollout: { steps: [1], soak: 2s, healthTimeout: 10m }

steps:
  - fault: { type: failedBoot, node: worker-1 }
  - fault: { type: slowBoot, node: worker-3, for: 2s }
  - title: A time server and a kernel argument roll out, and every node ends on them
    apply:
      - name: 60-tuning
        files: { /etc/chrony.conf: "server time.example.com iburst\nmakestep 1.0 3\n" }
        kernelArguments: [hugepages=64]
  - when: { node: worker-2, phase: draining }
    fault: { type: powerCut, for: 1s }
  - when: { node: worker-3, phase: rebooting }
    fault: { type: controllerKill, for: 500ms }
  - fault: { type: daemonKill, for: 500ms }
  - when: { node: worker-5, phase: draining }
    fault: { type: partition, for: 1s }
  - when: { node: worker-7, phase: rebooting }
    fault: { type: apiServerRestart }
  - expect:
      touched: 8
      nodes:
        "*": { config: target, cordoned: false, kernelArguments: { hugepages=64: true } }
