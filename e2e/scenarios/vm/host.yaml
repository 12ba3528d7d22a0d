version: 1
description: The examples of manifests/examples/host are applied and removed, and other programs confirm each
cluster:
  os: debian
  nodes: 1
  masters: 0
  machines: { worker-0: { labels: { gpu: "true", storage: "true" } } }
  objects:
    - apiVersion: operator.openshift.io/v1
      kind: MachineConfiguration
      metadata:
        name: cluster
      spec:
        nodeDisruptionPolicy:
          files:
            - { path: /etc/containerd/certs.d, actions: [{ type: Apply }] }
            - { path: /etc/default/kubelet, actions: [{ type: Apply }] }
            - { path: /etc/sudoers.d, actions: [{ type: Apply }] }
            - { path: /etc/chrony/sources.d, actions: [{ type: Apply }] }
            - { path: /etc/ssh/sshd_config.d, actions: [{ type: Apply }] }
            - { path: /etc/login.defs, actions: [{ type: None }] }

steps:
  - title: A crontab, swap, and a kubelet that reads /etc/default/kubelet, as kubeadm's does
    run:
      node: worker-0
      script: |
        echo '# theirs' >/etc/crontab
        mkdir -p /etc/systemd/system/kubelet.service.d
        { printf '[Service]\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\n'
          sed -n '/^ExecStart/{N;s|$| --fail-swap-on=false $KUBELET_EXTRA_ARGS|;p}' /usr/lib/systemd/system/kubelet.service
        } >/etc/systemd/system/kubelet.service.d/lab.conf
        systemctl daemon-reload; systemctl restart kubelet
        dd if=/dev/zero of=/swapfile bs=1M count=8; chmod 600 /swapfile; mkswap /swapfile
        echo '/swapfile none swap sw 0 0' >>/etc/fstab; swapon -a
        sha256sum /etc/crontab /etc/hosts /etc/login.defs /etc/fstab /home/ops/.ssh/authorized_keys >/root/sums
        sysctl fs.inotify.max_user_instances vm.max_map_count fs.aio-max-nr >/root/sysctls; sync

  - title: The jobs that need no reboot
    apply:
      - apiVersion: v1
        kind: Secret
        metadata: { name: mirror, namespace: openshift-machine-config-operator }
        stringData: { auth: bm90OnJlYWw= }
      - name: 50-new-user
        host: { users: [{ name: ada, groups: [sudo], sshKeys: ["${SSH_KEY}"] }] }
      - name: 50-sysctl
        host:
          sysctls:
            fs.inotify.max_user_instances: "1024"
      - name: 50-lines
        host:
          edits:
            - { path: /etc/hosts, name: mirror, block: "192.0.2.5 mirror.example\n" }
            - { path: /etc/login.defs, name: umask, line: "UMASK 027", replaces: '^UMASK\s' }
      - name: 50-file-mode
        host:
          edits:
            - { path: /etc/crontab, name: private, mode: 0600 }
      - name: 50-admin
        host:
          users:
            - name: ops
              groups: [sudo]
              shell: /bin/bash
              sshKeys:
                - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJtIyPlrhQ2s1y01a5ytJyhjjI/S5RaLnicwNFd2g6sR ops
          files:
            - path: /etc/sudoers.d/ops
              mode: 0440
              text: |
                ops ALL=(ALL) NOPASSWD: ALL
      - name: 50-credentials
        host:
          values:
            AUTH: { secret: { name: mirror, key: auth } }
          files:
            - path: /var/lib/kubelet/config.json
              text: |
                {"auths": {"mirror.example": {"auth": "$(values.AUTH)"}}}
      - name: 50-node-ip
        host:
          values:
            IP: { node: InternalIP }
          files:
            - path: /etc/default/kubelet
              text: |
                KUBELET_EXTRA_ARGS=--node-ip=$(values.IP)
      - name: 50-private-ca
        host:
          trustedCAs:
            - name: example
              text: |
                -----BEGIN CERTIFICATE-----
                MIIBWzCCAQ2gAwIBAgIUacx9f9SApawBH6H6Afz4oU2xyWgwBQYDK2VwMBUxEzAR
                BgNVBAMMCkV4YW1wbGUgQ0EwHhcNMjcwMTAxMTAyNDIxWhcNNDYxMjI3MTAyNDIx
                WjAVMRMwEQYDVQQDDApFeGFtcGxlIENBMCowBQYDK2VwAyEACRbO3wnmZC9sYUYO
                d0uBu4m22htVTEkWVgHOnnpj1n6jbzBtMB0GA1UdDgQWBBTdrQOEfTli0lh1ADGG
                QZ4L5tyNuDAfBgNVHSMEGDAWgBTdrQOEfTli0lh1ADGGQZ4L5tyNuDAPBgNVHRMB
                Af8EBTADAQH/MBoGA1UdHgEB/wQQMA6gDDAKggguZXhhbXBsZTAFBgMrZXADQQCr
                n65NTaKY8gzpin/bD4wyZYSF22puVpd85pyRdJ5mm9HVoGhwWfU36OfKJqCxojiZ
                vh6/SDlR1Kw8QuL+fRcP
                -----END CERTIFICATE-----
      - name: 50-gpu
        nodeSelector:
          matchLabels: { gpu: "true" }
        host:
          sysctls: { vm.max_map_count: "1048576" }
      - name: 50-storage
        nodeSelector:
          matchLabels: { storage: "true" }
        host:
          sysctls: { fs.aio-max-nr: "1048576" }
  - expect:
      reboots: 0
      nodes:
        worker-0:
          sshLogin: { user: ada, accepted: true }
          commands:
            - script: sysctl -n fs.inotify.max_user_instances vm.max_map_count fs.aio-max-nr | xargs
              prints: 1024 1048576 1048576
            - { script: getent hosts mirror.example | xargs, prints: 192.0.2.5 mirror.example }
            - { script: grep ^UMASK /etc/login.defs, prints: UMASK 027 }
            - { script: stat -c '%a %s' /etc/crontab, prints: 600 9 }
            - { script: su ops -c 'sudo -n id -u', prints: "0" }
            - { script: id -Gn ada, prints: ada sudo }
            - script: grep bm90OnJlYWw= /var/lib/kubelet/config.json && [ $(stat -c %a /var/lib/kubelet/config.json) = 600 ]
            - script: pgrep -f 'kubelet .*--node-ip=198[.]51[.]100[.]15'
            - script: cp /usr/local/share/ca-certificates/*example*.crt /root/ca.crt; openssl verify -no_check_time /root/ca.crt

  - title: Remove them
    delete: 50-new-user
  - delete: 50-sysctl
  - delete: 50-lines
  - delete: 50-file-mode
  - delete: 50-admin
  - delete: 50-credentials
  - delete: 50-node-ip
  - delete: 50-private-ca
  - delete: 50-gpu
  - delete: 50-storage
  - expect:
      reboots: 0
      nodes:
        worker-0:
          sshLogin: { user: ada, accepted: false }
          files: { /var/lib/kubelet/config.json: null }
          commands:
            - script: sha256sum -c /root/sums
            - script: sysctl fs.inotify.max_user_instances vm.max_map_count fs.aio-max-nr | diff - /root/sysctls
            - { script: stat -c %a /etc/crontab, prints: "644" }
            - { script: su ops -c 'sudo -n true', succeeds: false }
            - { script: "id -Gn ada ops | xargs; test -d /home/ada", prints: ada ops }
            - { script: "pgrep -f 'kubelet .*--node-ip[=]'", succeeds: false }
            - { script: openssl verify -no_check_time /root/ca.crt, succeeds: false }

  - title: The jobs that reboot, as one change
    pause: worker
  - apply:
      - name: 50-modules
        host:
          modules: [iscsi_tcp]
          files:
            - path: /etc/modprobe.d/no-dccp.conf
              text: |
                install dccp /bin/false
      - name: 50-swap-off
        host:
          edits:
            - { path: /etc/fstab, name: no-swap, commentOut: '\sswap\s' }
      - name: 50-basics
        kernelArguments: [transparent_hugepage=madvise]
        host:
          files:
            - path: /etc/chrony/sources.d/example.sources
              text: |
                server ntp.example iburst
            - path: /etc/ssh/sshd_config.d/10-no-passwords.conf
              text: |
                PasswordAuthentication no
  - settle: true
  - resume: worker
  - expect:
      reboots: 1
      nodes:
        worker-0:
          kernelArguments: { transparent_hugepage=madvise: true }
          commands:
            - script: lsmod | grep -w ^iscsi_tcp
            - script: modprobe --showconfig | grep '^install dccp /bin/false'
            - { script: swapon --noheadings | wc -l, prints: "0" }
            - script: sshd -T | grep -x 'passwordauthentication no'

  - title: Remove those
    pause: worker
  - delete: 50-modules
  - delete: 50-swap-off
  - delete: 50-basics
  - settle: true
  - resume: worker
  - expect:
      reboots: 1
      nodes:
        worker-0:
          kernelArguments: { transparent_hugepage=madvise: false }
          commands:
            - script: sha256sum -c /root/sums
            - { script: lsmod | grep -w ^iscsi_tcp, succeeds: false }
            - { script: swapon --noheadings | wc -l, prints: "1" }
