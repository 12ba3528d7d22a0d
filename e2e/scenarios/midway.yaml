version: 1
description: Spec 3 rendering starts while one node is midway between two spec 2 configs, and another is failing on one

cluster:
  nodes: 4
  pools:
    worker:
      maxUnavailable: 2
      configuration: { name: rendered-worker-new }
  machines:
    # It has been drained and has booted the new config, but has not said so yet.
    worker-0:
      currentConfig: rendered-worker-old
      desiredConfig: rendered-worker-new
      disk: rendered-worker-new
      state: Working
      cordoned: true
      annotations:
        machineconfiguration.openshift.io/desiredDrain: drain-rendered-worker-new
        machineconfiguration.openshift.io/lastAppliedDrain: drain-rendered-worker-new
    # It is failing on a config with a file where /etc/chrony.conf would have to be a directory.
    worker-1:
      currentConfig: rendered-worker-old
      desiredConfig: rendered-worker-broken
      state: Degraded
      annotations:
        machineconfiguration.openshift.io/reason: "mkdir /etc/chrony.conf: not a directory"
    worker-2: { currentConfig: rendered-worker-old }
    worker-3: { currentConfig: rendered-worker-new }
  objects:
    - apiVersion: &api machineconfiguration.openshift.io/v1
      kind: MachineConfig
      metadata:
        name: 00-worker
        labels: &worker { machineconfiguration.openshift.io/role: worker }
      spec: &old
        osImageURL: &image registry.example/os:base
        config:
          ignition: &spec2 { version: 2.2.0 }
          storage:
            files:
              - &old-time
                filesystem: root
                path: /etc/chrony.conf
                mode: 0644
                contents: { source: "data:,old%0A" }
          systemd:
            units:
              - &agent { name: node-agent.service, contents: "[Service]\nExecStart=/usr/bin/node-agent\n" }
    - apiVersion: *api
      kind: MachineConfig
      metadata: { name: 50-site, labels: *worker }
      spec:
        config:
          ignition: *spec2
          storage:
            files:
              - &new-time { <<: *old-time, contents: { source: "data:,new%0A" } }
          systemd:
            units:
              - &agent-limits
                name: node-agent.service
                dropins:
                  - { name: 10-limits.conf, contents: "[Service]\nLimitNOFILE=65536\n" }
    - apiVersion: *api
      kind: MachineConfig
      metadata:
        name: rendered-worker-old
        annotations: &generated { machineconfiguration.openshift.io/generated-by-controller-version: spec2 }
      spec: *old
    # Only spec 2's rules can validate this one: it gives a path twice, and a unit twice.
    - apiVersion: *api
      kind: MachineConfig
      metadata: { name: rendered-worker-new, annotations: *generated }
      spec:
        osImageURL: *image
        config:
          ignition: *spec2
          storage: { files: [*old-time, *new-time] }
          systemd: { units: [*agent, *agent-limits] }
    - apiVersion: *api
      kind: MachineConfig
      metadata: { name: rendered-worker-broken, annotations: *generated }
      spec:
        osImageURL: *image
        config:
          ignition: *spec2
          storage:
            files: [*old-time, { <<: *old-time, path: /etc/chrony.conf/site.conf }]
          systemd: { units: [*agent] }

steps:
  - title: All four converge on spec 3, and only the two with the old disk reboot
    expect:
      reboots: 2
      pools:
        worker: { updated: 4, degraded: false, specVersion: 3.5.0 }
      nodes:
        "*":
          config: target
          cordoned: false
          files: { /etc/chrony.conf: "new\n" }
