# A change that always drains and reboots.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-audit
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  kernelArguments:
  - audit=1
