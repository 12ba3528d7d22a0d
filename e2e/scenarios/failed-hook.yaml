version: 1
description: A hook fails before the first drain and holds that node, until the hook is taken out

cluster:
  nodes: 2
  objects:
    - apiVersion: batch/v1
      kind: CronJob
      metadata: { name: tell-storage, namespace: openshift-machine-config-operator }
      spec:
        schedule: "@yearly"
        suspend: true
        jobTemplate:
          spec:
            template:
              spec:
                restartPolicy: Never
                containers: [{ name: main, image: registry.example/storage, command: [/bin/false] }]
  pools:
    worker:
      rollout: { hooks: { beforeDrain: [{ cronJob: tell-storage }] } }

steps:
  - title: The hook fails, and nothing is evicted or rebooted
    apply:
      - { name: 60-hugepages, kernelArguments: [hugepages=64] }
  - expect: { converged: false, problem: hook tell-storage failed, touched: 1, reboots: 0 }

  - title: Without the hook, the rollout goes on
    patchPool: { name: worker, spec: { rollout: null } }
  - expect: { reboots: 2 }
