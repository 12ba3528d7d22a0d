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
                releaseImage:
                  description: >-
                    The release's image, whose label gives its version. Where that cannot be read, the
                    release-image-version annotation does.
                  type: string
                pullSecret:
                  description: The namespace and name of a kubernetes.io/dockerconfigjson Secret for that image.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    namespace: { type: string }
                    name: { type: string }
                baseOSContainerImage:
                  description: The OS image of the release.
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
                acceptedFrom:
                  description: The accepted release's image, and whether its version is from the Image or the Annotation.
                  type: object
                  properties:
                    image: { type: string }
                    versionSource: { type: string }
                releaseImage:
                  description: What was read from spec.releaseImage, or why it could not be.
                  type: object
                  properties:
                    image: { type: string }
                    observedGeneration: { type: integer, format: int64 }
                    digest: { type: string }
                    version: { type: string }
                    error: { type: string }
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
