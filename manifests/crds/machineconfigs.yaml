apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineconfigs.machineconfiguration.openshift.io
spec:
  group: machineconfiguration.openshift.io
  scope: Cluster
  names:
    kind: MachineConfig
    listKind: MachineConfigList
    plural: machineconfigs
    singular: machineconfig
    shortNames: [mc]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {
            name: GeneratedByController,
            type: string,
            jsonPath: '.metadata.annotations.machineconfiguration\.openshift\.io/generated-by-controller-version',
          }
        - { name: IgnitionVersion, type: string, jsonPath: ".spec.config.ignition.version" }
        - { name: Age, type: date, jsonPath: ".metadata.creationTimestamp" }
      schema:
        openAPIV3Schema:
          description: A piece of the operating system's state, for the nodes of each pool that selects it.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              properties:
                config:
                  description: An Ignition config, spec 2 or 3. It is checked when a pool renders it.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                kernelArguments:
                  description: Added to the kernel command line, in order.
                  type: array
                  nullable: true
                  items: { type: string }
                extensions:
                  description: OS extensions to install.
                  type: array
                  items: { type: string }
                kernelType:
                  description: default, realtime or 64k-pages.
                  type: string
                fips:
                  description: Whether the node runs in FIPS mode. It cannot change on a running node.
                  type: boolean
                osImageURL:
                  description: Replaces the cluster's default OS image.
                  type: string
                baseOSExtensionsContainerImage:
                  description: Replaces the cluster's default extensions image.
                  type: string
