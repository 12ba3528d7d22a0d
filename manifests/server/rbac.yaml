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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-server
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-server }
subjects:
  - { kind: ServiceAccount, name: machine-config-server, namespace: openshift-machine-config-operator }
