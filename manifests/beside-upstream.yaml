# What a cluster needs if upstream's operator ran there before. On any other these do no harm.

# Upstream's NetworkPolicies stay after a takeover, and admit only port 9001. The daemon is on the host's network, where
# no NetworkPolicy applies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mcfg-controller-metrics
  namespace: openshift-machine-config-operator
spec:
  podSelector:
    matchLabels:
      k8s-app: machine-config-controller
  policyTypes: [Ingress]
  ingress:
    - ports: [{ protocol: TCP, port: 8797 }]
---
# manifests/server has the names of upstream's config server, but another CA, and it asks for a token. Applied over
# upstream's, it would stop every existing MachineSet from booting a machine.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: mcfg-keep-upstream-server
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["", apps, rbac.authorization.k8s.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [serviceaccounts, daemonsets, clusterroles, clusterrolebindings]
        resourceNames: [machine-config-server]
  validations:
    - expression: >-
        object.metadata.?labels[?'app.kubernetes.io/part-of'].orValue('') != 'mcfg' ||
        oldObject.metadata.?labels[?'app.kubernetes.io/part-of'].orValue('') == 'mcfg'
      reason: Forbidden
      message: >-
        this belongs to upstream's config server, and machines with the present user data cannot boot from mcfg's;
        see "Replacing upstream's server" in docs/server.md
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: mcfg-keep-upstream-server
spec:
  policyName: mcfg-keep-upstream-server
  validationActions: [Deny]
---
# rbac/pull-secret.yaml names this namespace, so `kubectl delete -k` would take OpenShift's own, and all that is in it.
# OpenShift gives every namespace this annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: mcfg-keep-openshift-config
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [namespaces]
        resourceNames: [openshift-config]
  validations:
    - expression: "!oldObject.metadata.?annotations[?'openshift.io/sa.scc.uid-range'].hasValue()"
      reason: Forbidden
      message: this namespace is OpenShift's; remove mcfg with `mcfg uninstall`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: mcfg-keep-openshift-config
spec:
  policyName: mcfg-keep-openshift-config
  validationActions: [Deny]
