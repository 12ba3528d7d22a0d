version: 1
description: Five mistakes in containerd's settings each reach one node, which comes back by itself

# No check before the rollout knows that containerd reads /etc/acme/runtime.
steps:
  - apply:
      - name: mirrors-beside-config-path
        role: a
        units: &other-config
          - name: containerd.service
            dropins:
              - name: 50-config.conf
                contents: "[Service]\nExecStart=\nExecStart=containerd --config /etc/acme/runtime\n"
        files:
          /etc/acme/runtime: |
            version = 2
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "localhost/lab/pause:1"
            restrict_oom_score_adj = true
            cni.bin_dir = "/usr/lib/cni"
            registry.config_path = "/etc/containerd/certs.d"
            registry.mirrors."docker.io".endpoint = ["http://127.0.0.1:5000"]
      - name: toml-that-does-not-parse
        role: b
        units: *other-config
        files:
          /etc/acme/runtime: |
            version = 2
            [plugins
      - name: wrong-cgroup-driver
        role: c
        units: *other-config
        files:
          /etc/acme/runtime: |
            version = 2
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "localhost/lab/pause:1"
            restrict_oom_score_adj = true
            cni.bin_dir = "/usr/lib/cni"
            containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
      - name: missing-sandbox-image
        role: d
        units: *other-config
        files:
          /etc/acme/runtime: |
            version = 2
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "127.0.0.1:5999/pause:1"
            restrict_oom_score_adj = true
            cni.bin_dir = "/usr/lib/cni"
      - name: dead-proxy
        role: e
        units:
          - name: containerd.service
            dropins:
              &proxy [{ name: 50-proxy.conf, contents: "[Service]\nEnvironment=HTTPS_PROXY=http://127.0.0.1:9\n" }]
          - { name: kubelet.service, dropins: *proxy }
  - expect:
      converged: false
      touched: 5
      pools:
        a: &halted { updated: 0, degraded: true, says: [halted] }
        b: *halted
        c: *halted
        d: *halted
        e: *halted
      nodes:
        "*": { phase: idle, cordoned: false, config: initial }
  - delete: mirrors-beside-config-path
  - delete: toml-that-does-not-parse
  - delete: wrong-cgroup-driver
  - delete: missing-sandbox-image
  - delete: dead-proxy
  - expect: { reboots: 0 }
