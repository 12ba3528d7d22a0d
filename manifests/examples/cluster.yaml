# An invented nine-node cluster, trimmed from the form of: kubectl get mc,mcp,nodes,controllerconfig -o yaml
# It is for --from. Do not apply it.
apiVersion: v1
kind: List
items:
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 00-master
    labels:
      machineconfiguration.openshift.io/role: master
  spec:
    config:
      ignition:
        version: 3.5.0
      passwd:
        users:
        - name: core
          sshAuthorizedKeys:
          - ssh-ed25519 EXAMPLE admin@example.com
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 00-worker
    labels:
      machineconfiguration.openshift.io/role: worker
  spec:
    config:
      ignition:
        version: 3.5.0
      passwd:
        users:
        - name: core
          sshAuthorizedKeys:
          - ssh-ed25519 EXAMPLE admin@example.com
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 50-ntp
    labels:
      machineconfiguration.openshift.io/role: worker
  spec:
    config:
      ignition:
        version: 3.5.0
      storage:
        files:
        - path: /etc/chrony.conf
          mode: 420
          contents:
            source: data:,pool%20old.example.com%20iburst%0A
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 90-infra-sysctl
    labels:
      machineconfiguration.openshift.io/role: infra
  spec:
    config:
      ignition:
        version: 3.5.0
      storage:
        files:
        - path: /etc/sysctl.d/90-tuning.conf
          contents:
            source: data:,vm.swappiness%3D1%0A
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 90-worker-sysctl
    labels:
      machineconfiguration.openshift.io/role: worker
  spec:
    config:
      ignition:
        version: 3.5.0
      storage:
        files:
        - path: /etc/sysctl.d/90-tuning.conf
          mode: 420
          contents:
            source: data:,vm.swappiness%3D10%0A
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
  spec:
    baseOSExtensionsContainerImage: ""
    extensions: []
    fips: false
    kernelArguments: []
    kernelType: default
    osImageURL: registry.example/os:4.20.1
    config:
      ignition:
        version: 3.5.0
      passwd:
        users:
        - name: core
          sshAuthorizedKeys:
          - ssh-ed25519 EXAMPLE admin@example.com
      storage:
        files:
        - path: /etc/chrony.conf
          mode: 420
          contents:
            source: data:,pool%20old.example.com%20iburst%0A
          overwrite: true
        - path: /etc/sysctl.d/90-tuning.conf
          contents:
            source: data:,vm.swappiness%3D1%0A
          mode: 420
          overwrite: true
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
  spec:
    baseOSExtensionsContainerImage: ""
    extensions: []
    fips: false
    kernelArguments: []
    kernelType: default
    osImageURL: registry.example/os:4.20.1
    config:
      ignition:
        version: 3.5.0
      passwd:
        users:
        - name: core
          sshAuthorizedKeys:
          - ssh-ed25519 EXAMPLE admin@example.com
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
  spec:
    baseOSExtensionsContainerImage: ""
    extensions: []
    fips: false
    kernelArguments: []
    kernelType: default
    osImageURL: registry.example/os:4.20.1
    config:
      ignition:
        version: 3.5.0
      passwd:
        users:
        - name: core
          sshAuthorizedKeys:
          - ssh-ed25519 EXAMPLE admin@example.com
      storage:
        files:
        - path: /etc/chrony.conf
          mode: 420
          contents:
            source: data:,pool%20old.example.com%20iburst%0A
          overwrite: true
        - path: /etc/sysctl.d/90-tuning.conf
          mode: 420
          contents:
            source: data:,vm.swappiness%3D10%0A
          overwrite: true
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: infra
  spec:
    machineConfigSelector:
      matchExpressions:
      - key: machineconfiguration.openshift.io/role
        operator: In
        values:
        - worker
        - infra
    nodeSelector:
      matchLabels:
        node-role.kubernetes.io/infra: ""
    configuration:
      name: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
  status:
    configuration:
      name: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
    machineCount: 2
    updatedMachineCount: 2
    readyMachineCount: 2
    conditions:
    - type: Updated
      status: "True"
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: master
  spec:
    machineConfigSelector:
      matchLabels:
        machineconfiguration.openshift.io/role: master
    nodeSelector:
      matchLabels:
        node-role.kubernetes.io/master: ""
    configuration:
      name: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
  status:
    configuration:
      name: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
    machineCount: 3
    updatedMachineCount: 3
    readyMachineCount: 3
    conditions:
    - type: Updated
      status: "True"
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: worker
  spec:
    machineConfigSelector:
      matchLabels:
        machineconfiguration.openshift.io/role: worker
    nodeSelector:
      matchLabels:
        node-role.kubernetes.io/worker: ""
    configuration:
      name: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
  status:
    configuration:
      name: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
    machineCount: 4
    updatedMachineCount: 4
    readyMachineCount: 4
    conditions:
    - type: Updated
      status: "True"
- apiVersion: v1
  kind: Node
  metadata:
    name: infra-0
    labels:
      node-role.kubernetes.io/infra: ""
      node-role.kubernetes.io/worker: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
      machineconfiguration.openshift.io/desiredConfig: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: infra-1
    labels:
      node-role.kubernetes.io/infra: ""
      node-role.kubernetes.io/worker: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
      machineconfiguration.openshift.io/desiredConfig: rendered-infra-ed2010d4a0cbfda8ad7a259b0025f17c
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: master-0
    labels:
      node-role.kubernetes.io/master: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
      machineconfiguration.openshift.io/desiredConfig: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: master-1
    labels:
      node-role.kubernetes.io/master: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
      machineconfiguration.openshift.io/desiredConfig: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: master-2
    labels:
      node-role.kubernetes.io/master: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
      machineconfiguration.openshift.io/desiredConfig: rendered-master-0c1134b038e7e89d3cd8bde3c0159b31
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-0
    labels:
      node-role.kubernetes.io/worker: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-1
    labels:
      node-role.kubernetes.io/worker: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-2
    labels:
      node-role.kubernetes.io/worker: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/state: Done
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-3
    labels:
      node-role.kubernetes.io/worker: ""
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-ba2649fea59f4ef4cdb74c5088af714c
      machineconfiguration.openshift.io/state: Done
- apiVersion: machineconfiguration.openshift.io/v1
  kind: ControllerConfig
  metadata:
    name: machine-config-controller
    annotations:
      machineconfiguration.openshift.io/release-image-version: 4.20.1
  spec:
    baseOSContainerImage: registry.example/os:4.20.1
