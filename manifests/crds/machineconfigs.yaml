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
                nodeSelector:
                  description: Only these nodes of the pool get this config. It is merged after those that all get.
                  type: object
                  properties:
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
                groups:
                  description: Set by the controller in a rendered config, to its sources that have a nodeSelector.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                host:
                  description: Text files, edits, packages, users and settings, which a node gets from its daemon.
                  type: object
                  properties:
                    values:
                      description: What $(values.NAME) stands for in text, block and line.
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          node:
                            description: A field of the Node.
                            type: string
                            enum: [Name, InternalIP, ExternalIP]
                          label:
                            description: The key of one of the Node's labels.
                            type: string
                            minLength: 1
                          default:
                            description: For a node that lacks the label or the address.
                            type: string
                          secret:
                            description: A key of a Secret in mcfg's namespace.
                            type: object
                            required: [name, key]
                            properties:
                              name: { type: string, pattern: "^[a-z0-9][-.a-z0-9]*$" }
                              key: { type: string, pattern: "^[-._a-zA-Z0-9]+$" }
                              version:
                                description: Set by the controller in a rendered config.
                                type: string
                    files:
                      description: Whole files, as plain text.
                      type: array
                      items:
                        type: object
                        required: [path, text]
                        properties:
                          path: { type: string }
                          text: { type: string }
                          mode:
                            description: Unset, 0644, or 0600 if the text uses a Secret.
                            type: integer
                            minimum: 0
                          user: { type: string }
                          group: { type: string }
                    edits:
                      description: Parts of files that others own. They are merged by path and name.
                      type: array
                      items:
                        type: object
                        required: [path, name]
                        properties:
                          path: { type: string }
                          name: { type: string }
                          block:
                            description: Lines to keep in the file, between two comments that mark them.
                            type: string
                          line:
                            description: One line to keep in the file.
                            type: string
                          replaces:
                            description: A pattern for the lines that `line` takes the place of.
                            type: string
                          commentOut:
                            description: A pattern for lines to turn into comments.
                            type: string
                          mode:
                            description: The file's mode. Unset, it stays, or becomes 0600 if the edit uses a Secret.
                            type: integer
                            minimum: 0
                    packages:
                      description: Packages to install or remove, with apt.
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: { type: string }
                          version: { type: string }
                          absent: { type: boolean }
                    users:
                      description: Accounts. Removing one takes its access away, and keeps its home.
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: { type: string }
                          groups: { type: array, items: { type: string } }
                          shell: { type: string }
                          sshKeys: { type: array, items: { type: string } }
                    sysctls:
                      description: Kernel settings, by their dotted names.
                      type: object
                      additionalProperties: { x-kubernetes-int-or-string: true }
                    modules:
                      description: Kernel modules to load.
                      type: array
                      items: { type: string }
                    trustedCAs:
                      description: Certificates in PEM form, for the node's trust store.
                      type: array
                      items:
                        type: object
                        required: [name, text]
                        properties:
                          name: { type: string }
                          text: { type: string }
