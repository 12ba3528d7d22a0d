# Every daemon shares one ServiceAccount, so RBAC alone would let one node's root rewrite every Node.
# A pod's token names the node that the pod runs on, and this policy holds each daemon to that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: machine-config-daemon
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # The daemon has no right to nodes/status. It is listed because annotations and labels can be changed
      # through it, should anyone grant one.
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
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: changed
      expression: >-
        variables.after.filter(key, variables.before[?key] != variables.after[?key]) +
        variables.before.filter(key, !(key in variables.after))
    # The rest are the controller's or an administrator's. Among them is every answer to a request for a drain or a
    # reboot, and the verdict on the node's health. A new node names its own first config and image.
    - name: writable
      expression: >-
        (['currentConfig', 'state', 'reason', 'desiredDrain', 'post-config-action', 'firstPivotConfig',
          'updateProgress', 'disruptionRequested', 'automaticRepairs', 'leftOut'] +
          ['desiredConfig', 'currentImage'].filter(name,
            variables.before[?('machineconfiguration.openshift.io/' + name)].orValue('') == '') +
          ['repairRequested'].filter(name, !(('machineconfiguration.openshift.io/' + name) in variables.after))
        ).map(name, 'machineconfiguration.openshift.io/' + name)
  validations:
    - expression: variables.ownNode != '' && variables.ownNode == request.?name.orValue('')
      reason: Forbidden
      messageExpression: >-
        variables.ownNode == ''
          ? 'a daemon needs a token that is bound to its node'
          : 'the daemon of ' + variables.ownNode + ' may change only the objects of its own node'
    - expression: >-
        request.resource.resource != 'nodes' || (
          request.operation == 'UPDATE' &&
          object.?spec == oldObject.?spec &&
          object.?status == oldObject.?status &&
          object.metadata.?labels == oldObject.metadata.?labels &&
          object.metadata.?finalizers == oldObject.metadata.?finalizers &&
          object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences)
      reason: Forbidden
      message: a daemon may change only the annotations of its Node
    - expression: request.resource.resource != 'nodes' || variables.changed.all(key, key in variables.writable)
      reason: Forbidden
      message: a daemon may change only the annotations that report on its Node or ask something of the controller
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: machine-config-daemon
spec:
  policyName: machine-config-daemon
  validationActions: [Deny]
