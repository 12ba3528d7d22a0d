apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubeletconfigs.machineconfiguration.openshift.io
spec:
  group: machineconfiguration.openshift.io
  scope: Cluster
  names:
    kind: KubeletConfig
    listKind: KubeletConfigList
    plural: kubeletconfigs
    singular: kubeletconfig
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Accepted")].reason' }
        - { name: Age, type: date, jsonPath: ".metadata.creationTimestamp" }
        - { name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Accepted")].message', priority: 1 }
      schema:
        openAPIV3Schema:
          description: Kubelet settings, which become a MachineConfig in each pool that it selects.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              # Nothing is pruned, so that the status can name a misspelt key.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                machineConfigPoolSelector:
                  description: Matched against the labels of pools. It must select at least one.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
                kubeletConfig:
                  description: Fields of the kubelet's own KubeletConfiguration, such as maxPods.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                autoSizingReserved:
                  description: Whether each node works out its systemReserved from its size.
                  type: boolean
                logLevel:
                  description: The kubelet's verbosity, from 0 to 10.
                  type: integer
                  format: int32
                tlsSecurityProfile:
                  description: The kubelet's TLS version and ciphers. Its type is Old, Intermediate, Modern or Custom.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: { type: integer, format: int64 }
                conditions:
                  description: Accepted says which MachineConfigs were made, or why none was.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type: { type: string }
                      status: { type: string }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time, nullable: true }
