apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineconfigurations.operator.openshift.io
spec:
  group: operator.openshift.io
  scope: Cluster
  names:
    kind: MachineConfiguration
    listKind: MachineConfigurationList
    plural: machineconfigurations
    singular: machineconfiguration
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: How much disruption each change on a node needs. Only the one named cluster is read.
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
                irreconcilableValidationOverrides:
                  description: Storage sections that may change, although only new nodes will get them.
                  type: object
                  properties:
                    storage:
                      type: array
                      items: { type: string, enum: [Disks, FileSystems, Raid] }
                nodeDisruptionPolicy:
                  description: What to do instead of a drain and a reboot. An entry replaces the default of its name.
                  type: object
                  properties:
                    files:
                      type: array
                      maxItems: 50
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [path]
                      items:
                        type: object
                        required: [path, actions]
                        properties:
                          path:
                            description: Covers itself and everything below it. The longest match wins.
                            type: string
                          actions: &actions
                            type: array
                            maxItems: 10
                            x-kubernetes-validations:
                              - rule: size(self) == 1 || self.all(action, !(action.type in ['Reboot', 'None']))
                                message: Reboot and None must each be the only action
                            items:
                              type: object
                              required: [type]
                              x-kubernetes-validations:
                                - rule: has(self.reload) == (self.type == 'Reload')
                                  message: Reload needs reload.serviceName, and no other action takes it
                                - rule: has(self.restart) == (self.type == 'Restart')
                                  message: Restart needs restart.serviceName, and no other action takes it
                              properties:
                                type:
                                  { type: string, enum: [Reboot, Drain, Reload, Restart, DaemonReload, None, Apply] }
                                reload: &service
                                  type: object
                                  required: [serviceName]
                                  properties:
                                    serviceName: &unitName
                                      type: string
                                      maxLength: 255
                                      x-kubernetes-validations:
                                        - rule: >-
                                            self.matches(r'^[-\w:.@\\]+[.](service|socket|device|(auto)?mount|swap|target|path|timer|snapshot|slice|scope)$')
                                          message: must be a unit name with its suffix, such as chronyd.service
                                restart: *service
                    units:
                      type: array
                      maxItems: 50
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, actions]
                        properties:
                          name: *unitName
                          actions: *actions
                    sshkey:
                      description: Covers SSH keys and the password hash.
                      type: object
                      properties:
                        actions: *actions
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: { type: integer, format: int64 }
                nodeDisruptionPolicyStatus:
                  description: Its clusterPolicies are the defaults together with the entries in the spec.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
