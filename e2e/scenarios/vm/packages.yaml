version: 1
description: The real apt installs, pins and removes packages, through two power cuts and a kubelet that does not start
cluster:
  os: debian
  nodes: 2
  masters: 0
  pools: { worker: { rollout: { healthTimeout: 3m } } }
  objects:
    - apiVersion: operator.openshift.io/v1
      kind: MachineConfiguration
      metadata: { name: cluster }
      spec: { nodeDisruptionPolicy: { files: [{ path: /etc/apt, actions: [{ type: None }] }] } }

steps:
  - title: A repository on each node's loopback, with small stand-ins for real packages
    run:
      node: "*"
      script: |
        mkdir -p /srv/repo /usr/libexec; cd /srv/repo
        put() { mkdir -p "tree/${1%/*}"; printf '#!/bin/sh\n%s\n' "$2" >"tree/$1"; chmod 755 "tree/$1"; }
        pack() {
          mkdir -p tree/DEBIAN
          printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: lab\nDescription: lab\n$3" >tree/DEBIAN/control
          dpkg-deb -Znone -b tree "$1_$2.deb" >/dev/null
          cat tree/DEBIAN/control
          printf 'Filename: %s\nSize: %s\nSHA256: %.64s\n\n' "$1_$2.deb" $(stat -c %s "$1_$2.deb") "$(sha256sum "$1_$2.deb")"
          rm -r tree
        }
        {
          pack libiscsi 1; pack nfs-common 9:1; pack snapd 1; pack rival 1 'Conflicts: snapd\n'
          put usr/bin/iscsiadm 'echo iscsi'; pack open-iscsi 1 'Depends: libiscsi\n'
          for version in 1.34.2-1.1 1.34.3-1.1; do
            put usr/bin/kubelet 'exec /usr/libexec/kubelet "$@"'; pack kubelet $version
          done
          put usr/bin/kubelet 'exit 1'; pack kubelet 1.34.4-1.1
          for script in preinst postinst; do
            put DEBIAN/$script "[ \$(hostname) = worker-1 ] || [ -e /root/$script ] || { touch /root/$script; sync; sleep 999; }"
          done
          put usr/bin/slow 'echo whole'; pack slow 1
        } >Packages
        ln /usr/bin/kubelet /usr/libexec/kubelet
        dpkg -i snapd_1.deb kubelet_1.34.2-1.1.deb
        printf '[Service]\nExecStart=busybox httpd -f -p 127.0.0.1:8080 -h /srv/repo\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/repo.service
        systemctl enable --now repo; sync

  - title: A repository and its packages, in one change
    apply:
      - name: 40-repository
        files: { /etc/apt/sources.list.d/lab.list: "deb [trusted=yes] http://127.0.0.1:8080 ./\n" }
      - name: 50-packages
        host: { packages: [{ name: open-iscsi }, { name: nfs-common }, { name: snapd, absent: true }] }
  - expect:
      reboots: 0
      nodes:
        "*":
          commands:
            - { script: iscsiadm, prints: iscsi }
            - {
                script: "dpkg -l libiscsi nfs-common snapd | awk '/^ii/ { print $2 }' | xargs",
                prints: libiscsi nfs-common,
              }
  - delete: 50-packages
  - expect:
      reboots: 0
      nodes:
        "*":
          commands:
            - { script: "dpkg -l open-iscsi nfs-common snapd | awk '/^ii/ { print $2 }' | xargs", prints: snapd }

  - title: An install that would remove another package
    apply: [{ name: 50-rival, host: { packages: [{ name: rival }] } }]
  - expect:
      converged: false
      problem: would also remove snapd
      touched: 1
      nodes: { "*": { cordoned: false, commands: [{ script: dpkg -s snapd }] } }
  - delete: 50-rival
  - expect: { reboots: 0 }

  - title: Power cuts while dpkg unpacks, and while it configures
    apply: [{ name: 50-slow, host: { packages: [{ name: slow }] } }]
  - run: { node: worker-0, script: "until [ -e /root/preinst ]; do sleep 2; done; sleep 3" }
  - fault: { type: powerCut, node: worker-0 }
  - when: { phase: applying, node: worker-0 }
    run: { node: worker-0, script: "until [ -e /root/postinst ]; do sleep 2; done; sleep 3" }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      nodes: { "*": { commands: [{ script: slow; dpkg --audit, prints: whole }] } }

  - title: Another version of the kubelet
    apply: [{ name: 50-kubelet-version, host: { packages: [{ name: kubelet, version: 1.34.3-1.1 }] } }]
  - expect:
      reboots: 0
      nodes:
        "*": &held
          cordoned: false
          commands:
            - { script: "dpkg -l kubelet | awk 'END { print $1, $3 }'", prints: hi 1.34.3-1.1 }
            - script: systemctl is-active kubelet

  - title: A version that does not start
    apply: [{ name: 50-kubelet-version, host: { packages: [{ name: kubelet, version: 1.34.4-1.1 }] } }]
  - expect: { converged: false, problem: halted, touched: 1, nodes: { "*": *held } }

  - title: Without the pin, the nodes are on the config that had the first version
    delete: 50-kubelet-version
  - expect:
      nodes:
        "*": { commands: [{ script: "dpkg -l kubelet | awk 'END { print $1, $3 }'", prints: ii 1.34.2-1.1 }] }
