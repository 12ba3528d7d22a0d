# Every daemon shares one ServiceAccount, so RBAC alone would let one node's root report for every node.
# A pod's token names the node that the pod runs on, and this policy holds each daemon to that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: machine-config-daemon
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # The daemon has no right to Nodes, nor to any spec. They are listed in case someone grants it one.
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [nodes, nodes/status]
      - apiGroups: [machineconfiguration.openshift.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [machineconfignodes, machineconfignodes/status]
  matchConditions:
    - name: from-a-daemon
      expression: >-
        request.userInfo.username == 'system:serviceaccount:openshift-machine-config-operator:machine-config-daemon'
  variables:
    - name: ownNode
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][0].orValue('')
  validations:
    - expression: variables.ownNode != '' && variables.ownNode == request.?name.orValue('')
      reason: Forbidden
      messageExpression: >-
        variables.ownNode == ''
          ? 'a daemon needs a token that is bound to its node'
          : 'the daemon of ' + variables.ownNode + ' may change only the objects of its own node'
    - expression: request.resource.resource == 'machineconfignodes' && request.?subResource.orValue('') == 'status'
      reason: Forbidden
      message: a daemon may change only the status of its MachineConfigNode
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: machine-config-daemon
spec:
  policyName: machine-config-daemon
  validationActions: [Deny]
