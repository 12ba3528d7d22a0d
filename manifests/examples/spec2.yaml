# Ignition spec 2, which is rendered as it is. `mcfg convert --to 3.5` rewrites it.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 70-motd
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  config:
    ignition:
      version: 2.2.0
    storage:
      files:
      - filesystem: root
        path: /etc/motd
        mode: 0644
        contents:
          source: data:,Managed%20by%20mcfg%0A
