version: 1
description: A drop-in stops the canary's kubelet; the guard on its host undoes it, and the other worker is untouched

steps:
  - patchPool: { name: worker, spec: { rollout: { healthTimeout: 90s } } }
  - apply:
      - name: 70-broken
        units:
          - name: kubelet.service
            dropins: [{ name: 99-broken.conf, contents: "[Service]\nExecStart=\nExecStart=/bin/false\n" }]
  - expect:
      converged: false
      problem: halted
      touched: 1
      reboots: 2
      nodes:
        "*": { phase: idle, cordoned: false, files: { /etc/systemd/system/kubelet.service.d/99-broken.conf: null } }
  - delete: 70-broken
  - expect: { reboots: 0 }
  - patchPool: { name: worker, spec: { rollout: null } }
