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
          description: What the controller asks of one node's daemon (the spec), and how far the daemon is (the status).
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
                protocol: &protocol
                  description: Each side acts only on what the other wrote under the same number.
                  type: integer
                registration:
                  description: The Node, which this object outlives by a day.
                  type: object
                  required: [uid]
                  properties:
                    uid: { type: string }
                    machineID: { type: string }
                    master: { type: boolean }
                    deleted:
                      type: object
                      required: [since, down]
                      properties:
                        since: { type: string }
                        down: { type: boolean }
                operation:
                  description: The work to do, and the verdict on the node's health after it.
                  type: object
                  required: [id, cause]
                  properties:
                    id: { type: string }
                    cause: { type: string, enum: [Update, Repair, Reboot] }
                    repair: { type: string }
                    reboot: { type: string }
                    round: { type: string }
                    wayBack: { type: boolean }
                    query:
                      description: Which selectors and values of the Node the desired config needs.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    inputs: &inputs
                      description: The node's groups, and the labels and addresses that its configs use.
                      type: object
                      properties:
                        groups: { type: array, items: { type: string } }
                        values: { type: object, additionalProperties: { type: string } }
                    earlierInputs: *inputs
                    triedInputs: { type: string }
                    check:
                      type: object
                      required: [attempt, previous, timeoutSeconds, guard]
                      properties:
                        attempt: { type: string }
                        previous: { type: string }
                        timeoutSeconds: { type: integer }
                        guard: { type: boolean }
                        bootId: { type: string }
                        startedAt: { type: string }
                        verdict: { type: string, enum: [Healthy, Failed] }
                        failedCheck: { type: string }
                grant:
                  description: The request with this id has passed the gate and, if need be, the node is drained.
                  type: object
                  required: [id]
                  properties:
                    id: { type: string }
                hold:
                  description: Why the gate will not let the node leave service yet.
                  type: object
                  required: [rule, message]
                  properties:
                    rule: { type: string }
                    message: { type: string }
                drainBlock:
                  description: What holds the drain up.
                  type: object
                  required: [message]
                  properties:
                    pod: { type: string }
                    budget: { type: string }
                    master: { type: string }
                    message: { type: string }
                    since: { type: string }
                hooks:
                  description: Which of the pool's hooks are due. Each runs once for this id.
                  type: object
                  required: [id, stage]
                  properties:
                    id: { type: string }
                    stage: { type: string, enum: [beforeDrain, afterReturn] }
                wait:
                  description: A hook or a volume that the controller waits for.
                  type: object
                  required: [reason, message, since]
                  properties:
                    reason: { type: string }
                    message: { type: string }
                    since: { type: string }
                baseline:
                  description: What was healthy on the node under the last proven config that it ran.
                  type: object
                  required: [daemonSets]
                  properties:
                    config: { type: string }
                    daemonSets: &names { type: array, items: { type: string } }
                    staticPods: *names
                    pressure: *names
                sealed:
                  description: Values of Secrets, which only the daemon with the private half of `to` can open.
                  type: array
                  items:
                    type: object
                    required: [id, to]
                    properties:
                      id: { type: string }
                      to: { type: string }
                      box: { type: string }
                repairDrift: { type: boolean }
                singleNode: { type: boolean }
                builtImage: { type: string }
                inherited:
                  description: What the Node's annotations said at the takeover. The daemon's first report starts from it.
                  type: object
                  required: [current, desired, phase]
                  properties:
                    current: { type: string }
                    desired: { type: string }
                    phase: &phase
                      type: string
                      enum:
                        - Preparing
                        - Fetching
                        - AwaitingBudget
                        - Draining
                        - Applying
                        - Rebooting
                        - RestartingServices
                        - AwaitingHealth
                        - Uncordoning
                        - Idle
                    problem: &problem
                      type: object
                      required: [reason, message, severity]
                      properties:
                        reason: { type: string }
                        message: { type: string }
                        severity: { type: string, enum: [Info, Warning, Error] }
                    request: &request
                      description: It stands from when the daemon asks the gate until the node may return to service.
                      type: object
                      required: [id, operation, config, level]
                      properties:
                        id: &short { type: string, maxLength: 512 }
                        operation: *short
                        config: *short
                        level: { type: string, enum: [Restart, Drain, Reboot] }
                        started: { type: boolean }
                    progress: &progress
                      type: object
                      required: [config, attempt, stage]
                      properties:
                        config: { type: string }
                        attempt: { type: string }
                        stage: { type: string, enum: [Activating, AwaitingHealth, Reverted] }
                    hostProblem: &hostProblem
                      description: What only the host shows, such as a runtime that does not answer.
                      type: object
                      required: [message, definite]
                      properties:
                        message: { type: string }
                        definite: { type: boolean }
                    leftOut: &leftOut
                      description: What of the current config is written and has no effect.
                      type: string
                    automaticRepairs: &repairs
                      type: object
                      required: [config, count, lastAt]
                      properties:
                        config: { type: string }
                        count: { type: integer }
                        lastAt: { type: string }
                        stopped: { type: boolean }
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                protocol: *protocol
                phase: *phase
                problem: *problem
                request: *request
                progress: *progress
                hostProblem: *hostProblem
                leftOut: *leftOut
                automaticRepairs: *repairs
                repaired: { type: string }
                rebooted: { type: string }
                rebootRequired: { type: boolean }
                inputs: *short
                publicKey: *short
                firstPivotConfig: *short
                builtImage: *short
                observedGeneration: { type: integer, format: int64 }
                configVersion:
                  type: object
                  properties:
                    current: *short
                    desired: *short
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
