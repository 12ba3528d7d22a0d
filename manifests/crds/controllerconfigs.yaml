apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerconfigs.machineconfiguration.openshift.io
spec:
  group: machineconfiguration.openshift.io
  scope: Cluster
  names:
    kind: ControllerConfig
    listKind: ControllerConfigList
    plural: controllerconfigs
    singular: controllerconfig
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Age, type: date, jsonPath: ".metadata.creationTimestamp" }
        - { name: AcceptedRelease, type: string, jsonPath: ".status.acceptedRelease.version", priority: 1 }
        - {
            name: Upgradeable,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="Upgradeable")].status',
            priority: 1,
          }
      schema:
        openAPIV3Schema:
          description: Defaults for every pool. Only the one named machine-config-controller is read.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                baseOSContainerImage:
                  description: The OS image of the release in the release-image-version annotation.
                  type: string
                baseOSExtensionsContainerImage:
                  description: The extensions image of that release.
                  type: string
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                acceptedRelease:
                  description: The release that pools render with. It lags behind the spec while an upgrade is held.
                  type: object
                  properties:
                    version: { type: string }
                    baseOSContainerImage: { type: string }
                    baseOSExtensionsContainerImage: { type: string }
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
