version: 1
description: Five mistakes in the kubelet's settings each reach one node, which comes back by itself

# No check before the rollout knows that the kubelet reads /etc/acme/flags.
steps:
  - apply:
      - name: unknown-flag
        role: a
        units: &more-flags
          - name: kubelet.service
            dropins: [{ name: 50-flags.conf, contents: "[Service]\nEnvironmentFile=/etc/acme/flags\n" }]
        files: { /etc/acme/flags: "KUBELET_EXTRA_ARGS=--max-pod=200\n" }
      # Of memory, since disk pressure would delete images that the node cannot pull again.
      - name: eviction-threshold
        role: b
        units: *more-flags
        files: { /etc/acme/flags: "KUBELET_EXTRA_ARGS=--eviction-hard=memory.available<99.9%\n" }
      - name: one-pod
        role: c
        units: *more-flags
        files: { /etc/acme/flags: "KUBELET_EXTRA_ARGS=--max-pods=1\n" }
      - name: masked-kubelet
        role: d
        annotations: { machineconfiguration.openshift.io/allow: stops-kubelet }
        units: [{ name: kubelet.service, mask: true }]
      - name: wrong-server
        role: e
        files:
          /etc/kubernetes/kubelet.conf: |
            apiVersion: v1
            kind: Config
            current-context: own
            clusters: [{ name: own, cluster: { server: "https://127.0.0.1:6444", certificate-authority: /etc/kubernetes/pki/ca.crt } }]
            contexts: [{ name: own, context: { cluster: own, user: own } }]
            users:
              - name: own
                user:
                  client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem
                  client-key: /var/lib/kubelet/pki/kubelet-client-current.pem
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
  - delete: unknown-flag
  - delete: eviction-threshold
  - delete: one-pod
  - delete: masked-kubelet
  - delete: wrong-server
  - expect: { reboots: 0 }
