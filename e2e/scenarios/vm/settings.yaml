version: 1
description: With Apply, six kinds of setting are added and removed with no reboot, and other programs confirm each
cluster: { os: debian, nodes: 1, masters: 0 }

steps:
  - title: A node as kubeadm leaves one, with a mirror and a way to pull through CRI on its loopback
    run:
      node: worker-0
      script: |
        mkdir -p /etc/systemd/system/kubelet.service.d /etc/kubernetes/kubelet.conf.d /etc/containerd/certs.d
        { echo '[Service]'; echo ExecStart=
          sed -n '/^ExecStart/{N;s|$| --config-dir /etc/kubernetes/kubelet.conf.d|;p}' /usr/lib/systemd/system/kubelet.service
        } >/etc/systemd/system/kubelet.service.d/lab.conf
        printf '[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "/etc/containerd/certs.d"\n' >>/etc/containerd/config.toml
        systemctl daemon-reload; systemctl restart containerd kubelet
        cat >/root/pull.js <<'END'
        const mirror = require('http').createServer((request, response) => {
          console.log('mirrored');
          process.exit();
        });
        const field = (bytes) => Buffer.concat([Buffer.of(10, bytes.length), bytes]);
        const image = field(field(Buffer.from('localhost:1/app:1')));
        mirror.listen(5000, '127.0.0.1', () =>
          require('http2')
            .connect('http://localhost', { createConnection: () => require('net').connect('/run/containerd/containerd.sock') })
            .request({ ':method': 'POST', ':path': '/runtime.v1.ImageService/PullImage', 'content-type': 'application/grpc' })
            .on('response', () => (console.log('direct'), process.exit()))
            .end(Buffer.concat([Buffer.of(0, 0, 0, 0, image.length), image])));
        END
  - apply:
      - apiVersion: operator.openshift.io/v1
        kind: MachineConfiguration
        metadata: { name: cluster }
        spec:
          nodeDisruptionPolicy:
            files:
              - { path: /etc, actions: [{ type: Apply }] }
              - { path: /usr/local/share/ca-certificates, actions: [{ type: Apply }] }

  - title: Add them
    apply:
      - name: 50-settings
        files:
          /etc/sysctl.d/50-lab.conf: "vm.swappiness = 7\nkernel.msgmax = 4321\n"
          /etc/modules-load.d/lab.conf: "dummy\n"
          /etc/ssh/sshd_config.d/banner.conf: "VersionAddendum lab-banner\nMaxAuthTries 4\n"
          /etc/containerd/certs.d/_default/hosts.toml: "[host.\"http://127.0.0.1:5000\"]\ncapabilities = [\"pull\", \"resolve\"]\n"
          /etc/kubernetes/kubelet.conf.d/50-lab.conf: |
            apiVersion: kubelet.config.k8s.io/v1beta1
            kind: KubeletConfiguration
            healthzPort: 10299
          /usr/local/share/ca-certificates/lab.crt: |
            -----BEGIN CERTIFICATE-----
            MIIBMjCB5aADAgECAhRH1onJ6A+rXOJ7xwfMJJP2p7A4jTAFBgMrZXAwDjEMMAoG
            A1UEAwwDbGFiMCAXDTI3MDEwMTA5MTY0N1oYDzIxMjYxMjA4MDkxNjQ3WjAOMQww
            CgYDVQQDDANsYWIwKjAFBgMrZXADIQBQvx8Xk1ivjAmp0yoaxPsng+E89XFdgROQ
            YI8ysGd3+aNTMFEwHQYDVR0OBBYEFNPywC+yAW8jHNHENZ33DhDESNZpMB8GA1Ud
            IwQYMBaAFNPywC+yAW8jHNHENZ33DhDESNZpMA8GA1UdEwEB/wQFMAMBAf8wBQYD
            K2VwA0EAa6oYGlwBxyV6EO8tw4Zg5I555KRI+7A5sbsNHNwvgMDEjq0kwakYSjl5
            QZWPdE1uU2NOJ6rq4xCrP4wvr9nTAA==
            -----END CERTIFICATE-----
  - expect:
      reboots: 0
      nodes:
        worker-0:
          commands:
            - { script: sysctl -n vm.swappiness kernel.msgmax | xargs, prints: 7 4321 }
            - script: lsmod | grep -w ^dummy
            - script: busybox nc -w 20 127.0.0.1 22 </dev/null | grep lab-banner
            - { script: node /root/pull.js, prints: mirrored }
            - script: timeout 90 sh -c 'until ss -ltn | grep -q :10299; do sleep 2; done'
            - script: cp /usr/local/share/ca-certificates/lab.crt /root; openssl verify -no_check_time /root/lab.crt

  - title: Remove them
    delete: 50-settings
  - expect:
      reboots: 0
      nodes:
        worker-0:
          commands:
            - { script: sysctl -n vm.swappiness kernel.msgmax | xargs, prints: 60 8192 }
            - { script: lsmod | grep -w ^dummy, succeeds: false }
            - script: busybox nc -w 20 127.0.0.1 22 </dev/null | grep OpenSSH | grep -v lab-banner
            - { script: node /root/pull.js, prints: direct }
            - script: timeout 90 sh -c 'until ss -ltn | grep -q :10248; do sleep 2; done'
            - { script: openssl verify -no_check_time /root/lab.crt, succeeds: false }
