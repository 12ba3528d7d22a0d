# For `host.values`. The controller reads only the Secrets that MachineConfigs name, each by its name, so
# `resourceNames` can narrow this rule. No daemon may read any.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcfg-controller-values
  namespace: openshift-machine-config-operator
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcfg-controller-values
  namespace: openshift-machine-config-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcfg-controller-values }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
