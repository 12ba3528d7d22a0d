apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineconfignodes.machineconfiguration.openshift.io
spec:
  group: machineconfiguration.openshift.io
  scope: Cluster
  names:
    kind: MachineConfigNode
    listKind: MachineConfigNodeList
    plural: machineconfignodes
    singular: machineconfignode
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: PoolName, type: string, jsonPath: ".spec.pool.name" }
        - { name: DesiredConfig, type: string, jsonPath: ".spec.configVersion.desired" }
        - { name: CurrentConfig, type: string, jsonPath: ".status.configVersion.current" }
        - { name: Updated, type: string, jsonPath: '.status.conditions[?(@.type=="Updated")].status' }
        - { name: Age, type: date, jsonPath: ".metadata.creationTimestamp" }
        - {
            name: UpdatePrepared,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="UpdatePrepared")].status',
            priority: 1,
          }
        - {
            name: UpdateExecuted,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="UpdateExecuted")].status',
            priority: 1,
          }
        - {
            name: UpdatePostActionComplete,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="UpdatePostActionComplete")].status',
            priority: 1,
          }
        - {
            name: UpdateComplete,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="UpdateComplete")].status',
            priority: 1,
          }
        - { name: Resumed, type: string, jsonPath: '.status.conditions[?(@.type=="Resumed")].status', priority: 1 }
        - {
            name: UpdatedFilesAndOS,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="AppliedFilesAndOS")].status',
            priority: 1,
          }
        - {
            name: CordonedNode,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="Cordoned")].status',
            priority: 1,
          }
        - { name: DrainedNode, type: string, jsonPath: '.status.conditions[?(@.type=="Drained")].status', priority: 1 }
        - {
            name: RebootedNode,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="RebootedNode")].status',
            priority: 1,
          }
        - {
            name: UncordonedNode,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="Uncordoned")].status',
            priority: 1,
          }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status', priority: 1 }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1 }
      schema:
        openAPIV3Schema:
          description: How far one node is through its update. It only reports; the Node's annotations drive the update.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [node, pool, configVersion]
              properties:
                node: &named
                  type: object
                  required: [name]
                  properties:
                    name: { type: string, maxLength: 253 }
                pool: *named
                configVersion:
                  type: object
                  required: [desired]
                  properties:
                    desired: { type: string }
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: { type: integer, format: int64 }
                configVersion:
                  type: object
                  properties:
                    current: { type: string }
                    desired: { type: string }
                drift:
                  description: Paths that differ from the current config, capped. The count is exact.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    count: { type: integer }
                    managedPaths: { type: integer }
                    paths:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          path: { type: string }
                          kind: { type: string }
                          detail: { type: string }
                lastReboot:
                  description: Why the daemon last rebooted the node.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    config: { type: string }
                    cause: { type: string }
                conditions:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type: { type: string }
                      status: { type: string }
                      reason: { type: string }
                      message: { type: string }
                      severity:
                        description: Info is an expected wait, Warning is being retried, and Error needs a person.
                        type: string
                        enum: [Info, Warning, Error]
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time, nullable: true }
          x-kubernetes-validations:
            - rule: self.metadata.name == self.spec.node.name
              message: spec.node.name must be the object's own name
