apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-config-controller
  namespace: openshift-machine-config-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-config-controller
rules:
  # It makes, repairs and prunes rendered and generated configs. RBAC cannot tell those from sources, which it only reads.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs]
    verbs: [list, watch, create, update, patch, delete]
  - apiGroups: [mcfg.dev]
    resources: [poolrollouts]
    verbs: [list, watch, create, update, delete]
  # It creates master and worker when they are missing.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [get, list, watch, create, patch]
  # A blocking owner reference needs the owner's finalizers where OwnerReferencesPermissionEnforcement is on.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools/status, machineconfigpools/finalizers, controllerconfigs/status]
    verbs: [update]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [controllerconfigs]
    verbs: [list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfignodes]
    verbs: [get, list, watch, create, patch, delete]
  # It records a suffix on each of these, and takes off the finalizers that upstream left.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [kubeletconfigs, containerruntimeconfigs]
    verbs: [list, watch, patch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [kubeletconfigs/status, containerruntimeconfigs/status]
    verbs: [patch]
  # The other kinds that configs are generated from, where the cluster has them.
  - apiGroups: [config.openshift.io]
    resources:
      [
        clusterimagepolicies,
        clusterversions,
        featuregates,
        imagedigestmirrorsets,
        imagepolicies,
        images,
        imagetagmirrorsets,
        nodes,
      ]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources:
      [
        clusterimagepolicies/status,
        imagedigestmirrorsets/status,
        imagepolicies/status,
        imagetagmirrorsets/status,
        nodes/status,
      ]
    verbs: [patch]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies/status]
    verbs: [patch]
  # To learn when one of those kinds arrives.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # A health check does not wait for the pod of a DaemonSet that has been deleted.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-controller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-controller }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
---
# A kubelet's Lease is the only prompt sign that it has survived an update.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcfg-controller-heartbeats
  namespace: kube-node-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcfg-controller-heartbeats
  namespace: kube-node-lease
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcfg-controller-heartbeats }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
---
# Events about cluster-scoped objects live in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcfg-controller-events
  namespace: default
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcfg-controller-events
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcfg-controller-events }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
