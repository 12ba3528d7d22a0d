apiVersion: v1
kind: Namespace
metadata:
  name: openshift-machine-config-operator
  labels:
    # The daemon is privileged and mounts the node's root.
    pod-security.kubernetes.io/enforce: privileged
  annotations:
    # On OpenShift, keeps the cluster's default node selector off the daemon.
    openshift.io/node-selector: ""
---
# Some clusters, such as GKE's, admit the critical priority classes only where a quota covers them. It limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: mcfg-critical-pods
  namespace: openshift-machine-config-operator
spec:
  hard: { pods: 1G }
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical] }
