# Packages to have, and one not to have.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-packages
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    packages:
      - name: open-iscsi
      - name: nfs-common
      - { name: snapd, absent: true }
