# Swap off, from the reboot that this causes.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-swap-off
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    edits:
      - { path: /etc/fstab, name: no-swap, commentOut: '\sswap\s' }
