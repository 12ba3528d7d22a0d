version: 1
description: Two minor releases with the workers paused, so that each of them reboots once, in weekend windows

cluster:
  start: "2027-03-05T17:00:00Z" # A Friday
  bootTime: 20m
  masters: 3
  nodes: 4
  machines:
    infra-0: &infra { labels: { node-role.kubernetes.io/infra: "" } }
    infra-1: *infra
  workloads:
    - { name: web, replicas: 3, minAvailable: 2 }
    - { name: ledger, replicas: 1, minAvailable: 1, nodes: [worker-3] }
  objects:
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfigPool
      metadata: { name: infra }
      spec:
        machineConfigSelector:
          matchExpressions: [{ key: machineconfiguration.openshift.io/role, operator: In, values: [worker, infra] }]
        nodeSelector: { matchLabels: { node-role.kubernetes.io/infra: "" } }
        rollout: { maintenanceWindows: [{ days: [Sun], start: "02:00", end: "06:00" }] }
  pools:
    master: { rollout: { steps: [1], soak: 2h } }
    worker:
      maxUnavailable: 2
      rollout: { steps: [1], soak: 12h, maintenanceWindows: [{ days: [Sat, Sun], start: "02:00", end: "06:00" }] }

steps:
  - title: Pause the workers and the infra nodes
    pause: worker
  - pause: infra

  - title: Upgrade the control plane to 4.21
    apply:
      - &release
        apiVersion: machineconfiguration.openshift.io/v1
        kind: ControllerConfig
        metadata:
          name: machine-config-controller
          annotations: { machineconfiguration.openshift.io/release-image-version: 4.21.0 }
        spec: { baseOSContainerImage: "registry.example/os:4.21" }
  - expect: { converged: false, problem: paused, reboots: 3, pools: { master: { updated: 3 } } }

  - title: Upgrade the control plane to 4.22
    after: 1h
    apply:
      - <<: *release
        metadata:
          name: machine-config-controller
          annotations: { machineconfiguration.openshift.io/release-image-version: 4.22.0 }
        spec: { baseOSContainerImage: "registry.example/os:4.22" }
  - expect: { converged: false, problem: paused, reboots: 3, pools: { master: { updated: 3 } } }

  - title: Let the ledger's one pod be evicted
    apply:
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: { name: ledger }
        spec: { minAvailable: 0 }
  - title: Resume both pools, which go straight to 4.22
    resume: worker
  - resume: infra
  - expect: { reboots: 6, nodes: { "*": { config: target } } }
