version: 1
description: A spec 2 cluster moves to spec 3, a kernel argument rolls out, and a hand edit is caught

cluster:
  masters: 3
  nodes: 3
  bootTime: 700ms
  workloads:
    - { name: web, replicas: 4, minAvailable: 3 }
  daemonSets: [network]
  pools:
    master: { configuration: { name: rendered-master-spec2 } }
    worker: { configuration: { name: rendered-worker-spec2 } }
  objects:
    - apiVersion: &api machineconfiguration.openshift.io/v1
      kind: MachineConfig
      metadata:
        name: 00-master
        labels: { machineconfiguration.openshift.io/role: master }
      spec: &base
        osImageURL: registry.example/os:base
        config:
          ignition: &spec2 { version: 2.2.0 }
          passwd:
            users:
              - &admin { name: core, sshAuthorizedKeys: [ssh-ed25519 AAAAexample1 admin] }
          storage:
            files:
              - &public-time
                filesystem: root
                path: /etc/chrony.conf
                mode: 0644
                contents: { source: "data:,pool%20pool.example.com%20iburst%0A" }
          systemd:
            units:
              - &agent
                name: node-agent.service
                enabled: true
                contents: |
                  [Service]
                  ExecStart=/usr/bin/node-agent

                  [Install]
                  WantedBy=multi-user.target
    - apiVersion: *api
      kind: MachineConfig
      metadata:
        name: 00-worker
        labels: &worker { machineconfiguration.openshift.io/role: worker }
      spec: *base
    # It repeats a file, a unit and a user of 00-worker, which spec 2 allows and spec 3 does not.
    - apiVersion: *api
      kind: MachineConfig
      metadata: { name: 50-site, labels: *worker }
      spec:
        config:
          ignition: *spec2
          passwd:
            users:
              - &oncall { name: core, sshAuthorizedKeys: [ssh-ed25519 AAAAexample2 oncall] }
          storage:
            files:
              - &site-time
                <<: *public-time
                contents: { source: "data:,server%20time.example.com%20iburst%0A" }
          systemd:
            units:
              - &agent-limits
                name: node-agent.service
                dropins:
                  - { name: 10-limits.conf, contents: "[Service]\nLimitNOFILE=65536\n" }
    # What a spec 2 controller rendered: the sources' lists, end to end.
    - apiVersion: *api
      kind: MachineConfig
      metadata:
        name: rendered-master-spec2
        annotations: &generated { machineconfiguration.openshift.io/generated-by-controller-version: spec2 }
      spec: *base
    - apiVersion: *api
      kind: MachineConfig
      metadata: { name: rendered-worker-spec2, annotations: *generated }
      spec:
        osImageURL: registry.example/os:base
        config:
          ignition: *spec2
          passwd: { users: [*admin, *oncall] }
          storage: { files: [*public-time, *site-time] }
          systemd: { units: [*agent, *agent-limits] }

steps:
  - title: A spec 2 cluster moves to spec 3, with no reboot
    expect:
      reboots: 0
      pools:
        master: { specVersion: 3.5.0 }
        worker: { specVersion: 3.5.0 }
      nodes:
        "*": { config: target }

  - title: A kernel argument rolls out to the workers, with drains and reboots
    apply:
      - { name: 60-hugepages, kernelArguments: [hugepages=64] }
  - expect:
      reboots: 3
      nodes:
        worker-0: { kernelArguments: { hugepages=64: true } }
        master-0: { kernelArguments: { hugepages=64: false } }

  - title: Someone edits /etc/chrony.conf on worker-0, and it is caught as drift
    fault: { type: handEdit, node: worker-0, path: /etc/chrony.conf, contents: "server rogue.example.com\n" }
  - expect:
      converged: false
      problem: content mismatch for file
      reboots: 0
      pools:
        worker: { degraded: true, says: [worker-0, /etc/chrony.conf] }

  - title: The edit is taken back, and the node clears by itself
    fault: { type: handEdit, node: worker-0, path: /etc/chrony.conf, contents: "server time.example.com iburst\n" }
  - expect:
      reboots: 0
      pools:
        worker: { degraded: false }
