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
