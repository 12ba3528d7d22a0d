apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-config-daemon
  namespace: openshift-machine-config-operator
---
# RBAC cannot say "only your own node". The admission policy does that for the one write below.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-config-daemon
rules:
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfignodes]
    verbs: [list, watch]
  # No list or watch: a daemon fetches, by name, only the rendered configs that its node needs. It reads a pool and its
  # sources only to say which config went, when it refuses an update that would remove the kubelet.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs, machineconfigpools]
    verbs: [get]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfignodes/status]
    verbs: [patch]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    resourceNames: [cluster]
    verbs: [get]
  # For the proxy through which OS images are pulled.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [controllerconfigs]
    resourceNames: [machine-config-controller]
    verbs: [get]
  # OpenShift admits a privileged pod only if its ServiceAccount has this.
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-daemon
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-daemon }
subjects:
  - { kind: ServiceAccount, name: machine-config-daemon, namespace: openshift-machine-config-operator }
---
# Events about a Node live in the default namespace. Upstream's binding there has another role, and that cannot be
# changed, so this one has a name of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcfg-daemon-events
  namespace: default
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcfg-daemon-events
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcfg-daemon-events }
subjects:
  - { kind: ServiceAccount, name: machine-config-daemon, namespace: openshift-machine-config-operator }
