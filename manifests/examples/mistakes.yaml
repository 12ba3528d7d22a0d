# Three common mistakes, for `mcfg validate` to find. Do not apply it.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-backup
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  kernelArgument:
  - audit=1
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - path: /usr/local/bin/backup
        mode: 755
        contents:
          source: data:,%23!/bin/sh%0Async%0A
    systemd:
      units:
      - name: backup.service
        enable: true
        contents: |
          [Service]
          ExecStart=/usr/local/bin/backup
          [Install]
          WantedBy=multi-user.target
