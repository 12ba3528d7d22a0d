# Moves workers to another time server. cluster.yaml has the config that this one replaces.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-ntp
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - path: /etc/chrony.conf
        mode: 0644
        contents:
          source: data:,pool%20new.example.com%20iburst%0A
