apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-config-server
  namespace: openshift-machine-config-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-config-server
rules:
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools, machineconfigs]
    verbs: [get]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [controllerconfigs]
    resourceNames: [machine-config-controller]
    verbs: [get]
  # OpenShift admits a pod on the host's network only under one of these. The newer allows its seccomp profile.
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [hostnetwork, hostnetwork-v2]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-server
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-server }
subjects:
  - { kind: ServiceAccount, name: machine-config-server, namespace: openshift-machine-config-operator }
