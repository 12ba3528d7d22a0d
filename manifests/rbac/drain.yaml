# A pool's hooks are Jobs, made from CronJobs in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcfg-controller-hooks
  namespace: openshift-machine-config-operator
rules:
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcfg-controller-hooks
  namespace: openshift-machine-config-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcfg-controller-hooks }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
---
# A drain does not wait for the volumes of pods that stay on the node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcfg-controller-volumes
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcfg-controller-volumes
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mcfg-controller-volumes }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
