version: 1
description: The install moves two workers from spec 2 to spec 3 and takes in a master that was never managed, with no file rewritten

cluster:
  masters: 1
  nodes: 2
  os: debian
  workloads:
    - { name: web, replicas: 2, minAvailable: 1 }
  machines:
    master-0: { managed: false }
  pools:
    worker: { configuration: { name: rendered-worker-spec2 } }
  objects:
    - { name: 00-master, role: master }
    - apiVersion: &api machineconfiguration.openshift.io/v1
      kind: MachineConfig
      metadata:
        name: 00-worker
        labels: { machineconfiguration.openshift.io/role: worker }
      spec: &spec2
        config:
          ignition: { version: 2.2.0 }
          storage:
            # Spec 2 allows the repeated path, and spec 3 does not.
            files:
              - &file {
                  filesystem: root,
                  path: /etc/acme/site.conf,
                  mode: 0644,
                  contents: { source: "data:,first%0A" },
                }
              - { <<: *file, contents: { source: "data:,last%0A" } }
          systemd:
            units:
              - name: site.service
                enabled: true
                contents: "[Service]\nType=oneshot\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
    - apiVersion: *api
      kind: MachineConfig
      metadata:
        name: rendered-worker-spec2
        annotations: { machineconfiguration.openshift.io/generated-by-controller-version: spec2 }
      spec: *spec2

steps:
  - expect:
      reboots: 0
      pools:
        master: { updated: 1 }
        worker: { updated: 2, specVersion: 3.5.0 }
      nodes:
        "*":
          config: target
          commands:
            - script: find /etc -path /etc/machine-config-daemon -prune -o ! -type d -cnewer /run/before-install -print
              prints: ""
