version: 1
description: A broken static pod for the API server, and then for etcd, reaches one master, which comes back from each

steps:
  - apply:
      - name: broken-kube-apiserver
        role: master
        files:
          /etc/kubernetes/manifests/kube-apiserver.yaml: |
            apiVersion: v1
            kind: Pod
            metadata: { name: kube-apiserver, namespace: kube-system }
            spec: { hostNetwork: true, containers: [{ name: kube-apiserver, image: "127.0.0.1:5999/kube-apiserver:typo" }] }
  - expect: &undone
      converged: false
      problem: pool master is halted
      touched: 1
      nodes:
        "*": { phase: idle, cordoned: false, config: initial }
  - delete: broken-kube-apiserver
  - expect: { reboots: 0 }

  - apply:
      - name: broken-etcd
        role: master
        files:
          /etc/kubernetes/manifests/etcd.yaml: |
            apiVersion: v1
            kind: Pod
            metadata: { name: etcd, namespace: kube-system }
            spec: { hostNetwork: true, containers: [{ name: etcd, image: "127.0.0.1:5999/etcd:typo" }] }
  - expect: *undone
  - delete: broken-etcd
  - expect: { reboots: 0 }
