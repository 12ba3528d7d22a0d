apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poolrollouts.mcfg.dev
spec:
  group: mcfg.dev
  scope: Cluster
  names:
    kind: PoolRollout
    listKind: PoolRolloutList
    plural: poolrollouts
    singular: poolrollout
  versions:
    - name: v1
      served: true
      storage: true
      # No status subresource: the first record is written whole, and a restored backup keeps its status.
      additionalPrinterColumns:
        - { name: Proven, type: string, jsonPath: ".status.proven" }
        - { name: Pin, type: string, jsonPath: ".spec.pin" }
        - { name: Halted, type: string, jsonPath: ".status.halt.config" }
        - { name: Pool deleted, type: date, jsonPath: ".status.poolDeletedAt" }
      schema:
        openAPIV3Schema:
          description: >-
            The record of the MachineConfigPool of the same name. It is kept for 30 days after the pool is deleted.
            The controller makes it, so keep it out of Git.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: What "mcfg rollout" has asked for.
              type: object
              properties:
                pin:
                  description: A rendered config that stays the target whatever the sources say.
                  type: string
                resume:
                  description: The time of the halt to lift, as in status.halt.since.
                  type: string
            status:
              description: The history, the canary's progress, the halt and the failures, as in the pool's status.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                proven: { type: string }
                poolDeletedAt: { type: string, format: date-time }
                revisions:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name, sources]
                    properties:
                      name: { type: string }
                      sources: &sources
                        type: array
                        items: { type: object, x-kubernetes-preserve-unknown-fields: true }
                failures:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [config, sources, removed]
                    properties:
                      config: { type: string }
                      sources: *sources
                      removed: { type: array, items: { type: string } }
