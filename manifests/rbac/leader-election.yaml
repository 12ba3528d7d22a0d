apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-config-controller-lease
  namespace: openshift-machine-config-operator
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [machine-config-controller]
    verbs: [list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-config-controller-lease
  namespace: openshift-machine-config-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-config-controller-lease }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
