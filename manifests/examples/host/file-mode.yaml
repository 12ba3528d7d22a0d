# The mode of a file that others own. Its contents stay theirs.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-file-mode
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    edits:
      - { path: /etc/crontab, name: private, mode: 0600 }
