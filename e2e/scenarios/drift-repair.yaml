version: 1
description: A hand edit is repaired on request, with a service restart in place of a reboot

cluster:
  nodes: 2
  objects:
    - { name: 50-ntp, files: { /etc/chrony.conf: "server time.example.com\n" } }
    - apiVersion: operator.openshift.io/v1
      kind: MachineConfiguration
      metadata: { name: cluster }
      spec:
        nodeDisruptionPolicy:
          files:
            - path: /etc/chrony.conf
              actions: [{ type: Restart, restart: { serviceName: chronyd.service } }]

steps:
  - title: An edit is reported, and left alone
    fault: { type: handEdit, node: worker-1, path: /etc/chrony.conf, mode: 0666 }
  - expect: { converged: false, problem: mode mismatch for file }

  - title: A repair puts the file back and restarts chronyd
    repair: worker-1
  - expect: { reboots: 0, serviceActions: 1 }
