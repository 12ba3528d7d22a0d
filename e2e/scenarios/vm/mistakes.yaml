version: 1
description: Three mistakes that need a kernel of their own each reach one node, which comes back by itself
cluster: { os: debian, nodes: 2, masters: 0, defaults: { soak: 3m, healthTimeout: 4m } }

steps:
  - expect: { reboots: 0 }
  - title: A network plugin that, as flannel does, refuses to start without br_netfilter
    run:
      node: worker-0
      script: |
        echo br_netfilter > /etc/modules-load.d/k8s.conf
        modprobe br_netfilter
        mkdir -p /etc/kubernetes/manifests
        cat > /etc/kubernetes/manifests/network.yaml <<'END'
        apiVersion: v1
        kind: Pod
        metadata: { name: network, namespace: kube-system }
        spec:
          hostNetwork: true
          containers:
            - name: network
              image: localhost/lab/base:latest
              imagePullPolicy: Never
              command: [sh, -c, "test -e /proc/sys/net/bridge/bridge-nf-call-iptables || exit; trap exit TERM; sleep inf & wait"]
        END
        sync
        until pgrep -f '^sleep inf'; do sleep 1; done
        sleep 20

  - title: A blocked br_netfilter
    apply: [{ name: 50-mistake, kernelArguments: [module_blacklist=br_netfilter] }]
  - expect: &undone
      converged: false
      problem: static pod kube-system/network-worker-0
      touched: 1
      reboots: 2
      nodes:
        "*": { phase: idle, cordoned: false, config: initial }

  - title: A blocked overlay
    apply: [{ name: 50-mistake, kernelArguments: [module_blacklist=overlay] }]
  - expect: { <<: *undone, problem: halted }

  - title: A missing device in fstab
    apply:
      [
        {
          name: 50-mistake,
          files: { /etc/fstab: "LABEL=root / ext4 defaults 0 1\nLABEL=data /mnt ext4 defaults 0 2\n" },
        },
      ]
  - expect: { <<: *undone, problem: halted }

  - delete: 50-mistake
  - expect: { reboots: 0 }
