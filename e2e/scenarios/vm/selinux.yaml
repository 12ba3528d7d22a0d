version: 1
description: Under enforcing SELinux and the health gate, a rebooting update leaves no wrong label
cluster:
  { os: selinux, nodes: 1, masters: 0, pools: { worker: { rollout: { healthTimeout: 10m, onFailure: Revert } } } }

steps:
  - apply:
      - apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        metadata: { name: 50-labelled, labels: { machineconfiguration.openshift.io/role: worker } }
        spec:
          kernelArguments: [lab.good=1]
          config:
            ignition: { version: 3.5.0 }
            passwd: { users: [{ name: core, passwordHash: $6$lab$hash, sshAuthorizedKeys: ["${SSH_KEY}"] }] }
            storage:
              files:
                - { path: /etc/chrony/chrony.conf, mode: 420, contents: { source: "data:,pool%20example" } }
                - { path: /usr/local/bin/lab, mode: 493, contents: { source: "data:,%23!/bin/sh" } }
            systemd:
              units:
                - name: lab.service
                  enabled: true
                  contents: "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
  - expect:
      reboots: 1
      nodes:
        worker-0:
          sshLogin: { user: core, accepted: true }
          commands:
            - { script: getenforce, prints: Enforcing }
            - { script: systemctl is-active lab, prints: active }
            - script: >-
                restorecon -nvR /etc/chrony /usr/local/bin /etc/systemd/system /etc/default/grub.d /etc/shadow /home/core
                /boot/grub/grub.cfg /etc/machine-config-daemon /var/lib/machine-config-daemon
              prints: ""
