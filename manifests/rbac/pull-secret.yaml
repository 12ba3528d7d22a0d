# With this Secret, the controller asks a registry for a release image's version.
# A Role needs its namespace, which only OpenShift has. `mcfg uninstall` keeps it if it holds anything else.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-config
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcfg-controller-pull-secret
  namespace: openshift-config
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [pull-secret]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcfg-controller-pull-secret
  namespace: openshift-config
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcfg-controller-pull-secret }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
