apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineconfigpools.machineconfiguration.openshift.io
spec:
  group: machineconfiguration.openshift.io
  scope: Cluster
  names:
    kind: MachineConfigPool
    listKind: MachineConfigPoolList
    plural: machineconfigpools
    singular: machineconfigpool
    shortNames: [mcp]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Config, type: string, jsonPath: ".status.configuration.name" }
        - { name: Updated, type: string, jsonPath: '.status.conditions[?(@.type=="Updated")].status' }
        - { name: Updating, type: string, jsonPath: '.status.conditions[?(@.type=="Updating")].status' }
        - { name: Degraded, type: string, jsonPath: '.status.conditions[?(@.type=="Degraded")].status' }
        - { name: MachineCount, type: number, jsonPath: ".status.machineCount" }
        - { name: ReadyMachineCount, type: number, jsonPath: ".status.readyMachineCount" }
        - { name: UpdatedMachineCount, type: number, jsonPath: ".status.updatedMachineCount" }
        - { name: DegradedMachineCount, type: number, jsonPath: ".status.degradedMachineCount" }
        - { name: Age, type: date, jsonPath: ".metadata.creationTimestamp" }
        - { name: UpdatingMachineCount, type: number, jsonPath: ".status.updatingMachineCount", priority: 1 }
        - { name: WaitingMachineCount, type: number, jsonPath: ".status.waitingMachineCount", priority: 1 }
        - { name: FailedMachineCount, type: number, jsonPath: ".status.failedMachineCount", priority: 1 }
        - { name: Progress, type: string, jsonPath: '.status.conditions[?(@.type=="InProgress")].reason', priority: 1 }
      schema:
        openAPIV3Schema:
          description: A set of nodes, the MachineConfigs that they share, and how a change reaches them.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              properties:
                machineConfigSelector:
                  description: The MachineConfigs that are merged into this pool's rendered config.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties: &selector
                    matchLabels:
                      type: object
                      additionalProperties: { type: string }
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: { type: string }
                          operator: { type: string, enum: [In, NotIn, Exists, DoesNotExist] }
                          values: { type: array, items: { type: string } }
                        x-kubernetes-validations:
                          - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                nodeSelector:
                  description: The nodes of this pool. An empty selector matches none.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties: *selector
                paused:
                  description: No further node starts an update. Rendering goes on.
                  type: boolean
                maxUnavailable:
                  description: How many nodes may be out of service at once. A percentage rounds down; the least is 1.
                  x-kubernetes-int-or-string: true
                  maxLength: 8
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self >= 0 : self.matches('^[0-9]+%$')"
                      message: must be a number of nodes, such as 2, or a percentage, such as "10%"
                configuration:
                  description: The rendered config that nodes are moving to, and its sources. The controller writes it.
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-preserve-unknown-fields: true
                  properties: &configuration
                    name: { type: string }
                    source:
                      type: array
                      items: &opaque
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                osImageStream:
                  description: Kept for the Machine Config Operator. mcfg does not act on it.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                pinnedImageSets:
                  description: Kept for the Machine Config Operator. mcfg does not act on it.
                  type: array
                  items: *opaque
                rollout:
                  description: Canaries, health checks, time windows and history.
                  type: object
                  properties:
                    settle:
                      description: Quiet time after the last source change before nodes start. The default is 0s.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations: &duration
                        - rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$')
                          message: must be a duration in ms, s, m or h, such as 90s or 1h30m
                        - &atMostAYear # duration() itself fails on text that is none, or that has seven digits of hours.
                          rule: >-
                            !self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') ||
                            (!self.matches('(^|[a-z])([0-9]{7,}([.][0-9]+)?h|[0-9]{9,}([.][0-9]+)?m([0-9]|$)|[0-9]{10,}([.][0-9]+)?s|[0-9]{13,})') &&
                            duration(self) <= duration('8760h'))
                          message: must be at most a year (8760h)
                    steps:
                      description: How many nodes, in all, have the new config at each canary step. The default is [1].
                      type: array
                      maxItems: 20
                      items:
                        description: A number of nodes from 1 up, or a percentage from "1%" to "100%".
                        # No CEL rule: Kubernetes 1.30.3 to 1.33.4 ignore maxLength here, and find any rule too costly.
                        x-kubernetes-int-or-string: true
                        minimum: 1
                        pattern: "^([1-9][0-9]?|100)%$"
                    soak:
                      description: How long the updated nodes must stay healthy after each step. The default is 2m.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations: *duration
                    healthTimeout:
                      description: How long an updated node may take to become healthy. The default is 30m, and 0s checks nothing.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') &&
                            (duration(self) >= duration('1s') || duration(self) == duration('0s'))
                          message: must be a duration of 1s or more, such as 10m, or 0s for no health check
                        - *atMostAYear
                    onFailure:
                      description: Halt stops at an unhealthy node. Revert (the default) also sends nodes back.
                      type: string
                      enum: [Halt, Revert]
                    drift:
                      description: Report (the default) shows changes made on a node. Repair also puts them back.
                      type: string
                      enum: [Report, Repair]
                    evictUnownedPods:
                      description: Lets a drain evict running pods that no controller will make again. The default is false.
                      type: boolean
                    rebootWhenRequired:
                      description: Reboots each node that has /run/reboot-required. The default is false.
                      type: boolean
                    hooks:
                      description: Jobs to run for each node, made from CronJobs in mcfg's namespace, with NODE_NAME set.
                      type: object
                      properties:
                        beforeDrain: &hooks
                          type: array
                          maxItems: 10
                          items:
                            type: object
                            required: [cronJob]
                            properties:
                              cronJob:
                                description: The name of the CronJob.
                                type: string
                                maxLength: 52
                                pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"
                        afterReturn: *hooks
                    revisionHistoryLimit:
                      description: How many earlier rendered configs to keep, beside any in use. The default is 10.
                      type: integer
                      minimum: 0
                    maintenanceWindows:
                      description: When a node may begin to drain or reboot. With none, at any time.
                      type: array
                      maxItems: 20
                      items:
                        type: object
                        required: [start, end]
                        x-kubernetes-validations:
                          - rule: self.start != self.end
                            message: start and end must differ; a whole day is "00:00" to "24:00"
                        properties:
                          days:
                            description: The days on which the window opens. The default is every day.
                            type: array
                            minItems: 1
                            maxItems: 7
                            items: { type: string, enum: [Mon, Tue, Wed, Thu, Fri, Sat, Sun] }
                          start:
                            description: HH:MM.
                            type: string
                            maxLength: 16
                            x-kubernetes-validations:
                              - rule: self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]$')
                                message: must be a time from "00:00" to "23:59"
                          end:
                            description: HH:MM. An end before the start is on the next day.
                            type: string
                            maxLength: 16
                            x-kubernetes-validations:
                              - rule: self.matches('^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$')
                                message: must be a time from "00:00" to "24:00"
                          timeZone:
                            description: An IANA name. The default is UTC.
                            type: string
                            maxLength: 64
                            x-kubernetes-validations:
                              # Asking for the hour fails in a zone that the server does not know.
                              - rule: >-
                                  self.matches('^[A-Za-z]') && self != 'Local' &&
                                  timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0
                                message: must be an IANA time zone, such as Europe/Berlin
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: { type: integer, format: int64 }
                configuration:
                  description: The last rendered config that every node reached.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: *configuration
                machineCount: { type: integer }
                updatedMachineCount: { type: integer }
                readyMachineCount: { type: integer }
                unavailableMachineCount: { type: integer }
                degradedMachineCount: { type: integer }
                updatingMachineCount: { type: integer }
                waitingMachineCount: { type: integer }
                failedMachineCount: { type: integer }
                nodes:
                  description: Node names, capped. The counts are exact.
                  type: object
                  properties:
                    updating: { type: array, items: { type: string } }
                    waiting: { type: array, items: { type: string } }
                    failed: { type: array, items: { type: string } }
                observedSources:
                  description: The source versions that the last render read, whether or not it succeeded.
                  type: array
                  items: &sourceVersion
                    type: object
                    properties:
                      name: { type: string }
                      uid: { type: string }
                      generation: { type: integer, format: int64 }
                      digest: { type: string }
                observedRelease:
                  description: The release that the last render used.
                  type: object
                  additionalProperties: { type: string }
                sourcesChangedAt:
                  description: When the controller last saw the sources change. The settle time runs from here.
                  type: string
                revisions:
                  description: What the sources have rendered to, oldest first.
                  type: array
                  items:
                    type: object
                    required: [name, sources]
                    properties:
                      revision: { type: integer, format: int64 }
                      name: { type: string }
                      since: { type: string }
                      rollback: { type: boolean }
                      sources: { type: array, items: *sourceVersion }
                      release: { type: string }
                      osImage: { type: string }
                      given:
                        description: Whether the controller has given it to a node.
                        type: boolean
                      proven:
                        description: Whether it has passed the canary steps, and has not halted the pool since.
                        type: boolean
                      excused:
                        description: Nodes whose trouble does not count against it.
                        type: array
                        items: { type: string }
                      ran:
                        description: Whether a node of the pool has been Done and healthy on it.
                        type: boolean
                      failed:
                        description: The first node that failed on it.
                        type: object
                        properties:
                          node: { type: string }
                          check: { type: string }
                canary:
                  description: How far the rollout is through its steps.
                  type: object
                  properties:
                    config: { type: string }
                    passedSteps: { type: integer }
                    healthySince: { type: string }
                    unhealthySince: { type: string }
                round:
                  description: How far a round of reboots, or of changed values, is through the steps.
                  type: object
                  required: [cause, since, passedSteps]
                  properties:
                    cause: { type: string, enum: [Reboot, Inputs] }
                    since: { type: string }
                    passedSteps: { type: integer }
                    healthySince: { type: string }
                    unhealthySince: { type: string }
                halt:
                  description: The failed health check that stopped the rollout of a config.
                  type: object
                  properties: &halt
                    config: { type: string }
                    node: { type: string }
                    check: { type: string }
                    since: { type: string }
                    revertedTo: { type: string }
                    cause: { type: string }
                    alsoStops: { type: array, items: { type: string } }
                    sources: { type: array, items: *sourceVersion }
                    removed: { type: array, items: { type: string } }
                failures:
                  description: Every change that has halted the pool. It halts the pool again if it comes back.
                  type: array
                  items:
                    type: object
                    required: [config, sources, removed]
                    properties: *halt
                proven:
                  description: The rendered config that last passed the canary steps.
                  type: string
                newNodeConfig:
                  description: The rendered config that a new node gets first.
                  type: string
                rollout:
                  description: The settings that are in force, from the spec or by default.
                  type: object
                  properties:
                    steps: { type: array, items: { x-kubernetes-int-or-string: true } }
                    soak: { type: string }
                    healthTimeout: { type: string }
                    onFailure: { type: string }
                defaults:
                  description: The defaults that the controller's flags have changed.
                  type: object
                  properties:
                    soak: { type: string }
                    healthTimeout: { type: string }
                requests:
                  description: A copy of the spec of the PoolRollout of this name.
                  type: object
                  properties:
                    pin: { type: string }
                    resume: { type: string }
                timing:
                  description: How long the nodes that were drained for a config were out of service, on average.
                  type: object
                  properties:
                    config: { type: string }
                    nodes: { type: integer }
                    seconds: { type: integer }
                suspects:
                  description: The changes to sources that halted this pool. No other pool starts them.
                  type: array
                  items:
                    type: object
                    properties:
                      config: { type: string }
                      sources: { type: array, items: *sourceVersion }
                      removed: { type: array, items: { type: string } }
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
