version: 1
description: Through GRUB, kernel arguments are added, edited and removed, and the boot configuration ends as it began
cluster: { os: debian, nodes: 1, masters: 0 }

steps:
  - run:
      {
        node: worker-0,
        script: "find /boot/grub /etc/default -type f ! -name grubenv -exec md5sum {} + | sort >/var/before",
      }

  - title: Add them, with a repeat, quotes, and text that a shell would run
    apply:
      - name: 50-arguments
        kernelArguments:
          [
            lab.size=2M,
            lab.count=4,
            lab.size=1G,
            lab.count=4,
            'lab.plain="all"',
            'lab.words="a b"',
            "lab.text=$(:>/ran);`x`",
          ]
  - expect:
      reboots: 1
      nodes:
        worker-0:
          files: { /ran: null }
          commands:
            - script: grep -o 'lab\..*' /proc/cmdline
              prints: lab.size=2M lab.count=4 lab.size=1G lab.count=4 lab.plain=all "lab.words=a b" lab.text=$(:>/ran);`x`
            - script: grep -w nokaslr /proc/cmdline
            # What a kernel's package runs when it is installed.
            - script: update-grub 2>/dev/null; grep -m1 -c 'linux.*lab.size=2M lab.count=4 lab.size=1G' /boot/grub/grub.cfg
              prints: "1"

  - title: Edit them
    apply: [{ name: 50-arguments, kernelArguments: ['lab.words="c d"', lab.size=1G] }]
  - expect:
      reboots: 1
      nodes:
        worker-0:
          commands: [{ script: grep -o '"*lab\..*' /proc/cmdline, prints: '"lab.words=c d" lab.size=1G' }]

  - title: Remove them
    delete: 50-arguments
  - expect:
      reboots: 1
      nodes:
        worker-0:
          commands:
            - { script: grep 'lab\.' /proc/cmdline, succeeds: false }
            - script: find /boot/grub /etc/default -type f ! -name grubenv -exec md5sum {} + | sort | diff /var/before -

  - title: Roll out a key to a user who has one of their own
    expect: { nodes: { worker-0: { sshLogin: { user: ops, accepted: false } } } }
  - apply:
      - apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        metadata: { name: 60-key, labels: { machineconfiguration.openshift.io/role: worker } }
        spec:
          config:
            ignition: { version: 3.5.0 }
            passwd: { users: [{ name: ops, sshAuthorizedKeys: ["${SSH_KEY}"] }] }
  - expect: { reboots: 0, nodes: { worker-0: { sshLogin: { user: ops, accepted: true } } } }
  - title: Take the key away
    delete: 60-key
  - expect:
      reboots: 0
      nodes:
        worker-0:
          sshLogin: { user: ops, accepted: false }
          commands: [{ script: "cut -d ' ' -f 3 /home/ops/.ssh/authorized_keys", prints: own }]
