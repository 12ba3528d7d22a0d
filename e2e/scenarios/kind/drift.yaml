version: 1
description: An edit is reported, and a repair puts the file back with no reboot

cluster: { masters: 1, nodes: 2, os: debian }

steps:
  - apply:
      - apiVersion: operator.openshift.io/v1
        kind: MachineConfiguration
        metadata: { name: cluster }
        spec:
          nodeDisruptionPolicy:
            files: [{ path: /etc/acme/drift.conf, actions: [{ type: None }] }]
      - { name: 50-drift, files: { /etc/acme/drift.conf: "declared\n" } }
  - expect: { reboots: 0, touched: 2 }
  - fault: { type: handEdit, node: worker-1, path: /etc/acme/drift.conf, contents: "edited\n" }
  - expect: { converged: false, problem: content mismatch for file }
  - repair: worker-1
  - expect:
      reboots: 0
      nodes:
        worker-1: { files: { /etc/acme/drift.conf: "declared\n" } }
