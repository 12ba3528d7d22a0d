# The controller creates each of these if it is missing when it starts. They are not in the kustomization: kubectl
# cannot apply an object together with its CRD, and an install must not overwrite pools that exist.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: master
  labels:
    app.kubernetes.io/part-of: mcfg
    machineconfiguration.openshift.io/mco-built-in: ""
    pools.operator.machineconfiguration.openshift.io/master: ""
    operator.machineconfiguration.openshift.io/required-for-upgrade: ""
spec:
  machineConfigSelector:
    matchLabels:
      machineconfiguration.openshift.io/role: master
  nodeSelector:
    # With any value, since k3s and RKE2 set "true". The roles control-plane and etcd count as master too.
    matchExpressions: [{ key: node-role.kubernetes.io/master, operator: Exists }]
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: worker
  labels:
    app.kubernetes.io/part-of: mcfg
    machineconfiguration.openshift.io/mco-built-in: ""
    pools.operator.machineconfiguration.openshift.io/worker: ""
spec:
  machineConfigSelector:
    matchLabels:
      machineconfiguration.openshift.io/role: worker
  nodeSelector:
    matchExpressions: [{ key: node-role.kubernetes.io/worker, operator: Exists }]
