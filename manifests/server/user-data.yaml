# The controller's only rights to write Secrets. The namespace is not made here, so that deleting this overlay
# can never delete it and the Machines in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-config-user-data
  namespace: openshift-machine-api
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-config-user-data
  namespace: openshift-machine-api
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: machine-config-user-data }
subjects:
  - { kind: ServiceAccount, name: machine-config-controller, namespace: openshift-machine-config-operator }
---
# The Secrets are named after pools, and RBAC has no patterns. The type matters too: a Secret of another
# type can make the cluster issue a service account's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: machine-config-user-data
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [secrets]
  matchConditions:
    - name: from-the-controller
      expression: >-
        request.userInfo.username == 'system:serviceaccount:openshift-machine-config-operator:machine-config-controller'
  validations:
    - expression: object.metadata.name.endsWith('-user-data-managed') && object.type == 'Opaque'
      reason: Forbidden
      message: the controller may write only Opaque Secrets named <pool>-user-data-managed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: machine-config-user-data
spec:
  policyName: machine-config-user-data
  validationActions: [Deny]
