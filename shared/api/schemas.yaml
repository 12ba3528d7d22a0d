# What has no CRD to say it, in a CRD's language: every object's metadata, and the fields that mcfg reads of
# Kubernetes' own kinds. scripts/generate.ts compiles these along with manifests/crds.
metadata:
  type: object
  properties:
    name: &text { type: string }
    generateName: *text
    namespace: *text
    uid: *text
    resourceVersion: *text
    selfLink: *text
    creationTimestamp: *text
    deletionTimestamp: *text
    generation: &integer { type: integer }
    deletionGracePeriodSeconds: *integer
    labels: &textMap { type: object, additionalProperties: *text }
    annotations: *textMap
    finalizers: &texts { type: array, items: *text }
    managedFields: { type: array }
    ownerReferences:
      type: array
      items:
        type: object
        properties:
          apiVersion: *text
          kind: *text
          name: *text
          uid: *text
          controller: &flag { type: boolean }
          blockOwnerDeletion: *flag
kinds:
  v1 Node:
    spec:
      type: object
      properties:
        unschedulable: *flag
        taints: { type: array, items: { type: object } }
    status:
      type: object
      properties:
        conditions: &conditions
          type: array
          items:
            type: object
            required: [type]
            properties: { type: *text, status: *text, reason: *text, message: *text }
  v1 Pod:
    spec:
      type: object
      properties: { nodeName: *text }
    status:
      type: object
      properties: { phase: *text, conditions: *conditions }
  policy/v1 PodDisruptionBudget:
    spec:
      type: object
      properties:
        minAvailable: { x-kubernetes-int-or-string: true }
        maxUnavailable: { x-kubernetes-int-or-string: true }
        selector:
          type: object
          properties:
            matchLabels: *textMap
            matchExpressions:
              type: array
              items:
                type: object
                required: [key, operator]
                properties: { key: *text, operator: *text, values: *texts }
    status:
      type: object
      properties: { disruptionsAllowed: *integer, expectedPods: *integer }
