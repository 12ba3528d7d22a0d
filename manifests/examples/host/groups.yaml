# A node with both labels gets both configs, with no pool for the pair.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-gpu
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  nodeSelector:
    matchLabels: { gpu: "true" }
  host:
    sysctls: { vm.max_map_count: "1048576" }
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-storage
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  nodeSelector:
    matchLabels: { storage: "true" }
  host:
    sysctls: { fs.aio-max-nr: "1048576" }
