version: 1
description: A restart silences the kubelet while its Node still reads Ready, and the rollout stops at the first worker

steps:
  - run: { node: "*", script: systemctl show --property=InvocationID kubelet >/run/kubelet-before }
  - patchPool: { name: worker, spec: { rollout: { healthTimeout: 90s } } }
  # systemd sees a healthy service, and the Node reads Ready until its grace period is over.
  - apply:
      - apiVersion: operator.openshift.io/v1
        kind: MachineConfiguration
        metadata: { name: cluster }
        spec:
          nodeDisruptionPolicy:
            units:
              - name: kubelet.service
                actions: [{ type: DaemonReload }, { type: Restart, restart: { serviceName: kubelet.service } }]
      - name: 70-broken
        units:
          - name: kubelet.service
            dropins: [{ name: 99-broken.conf, contents: "[Service]\nExecStart=\nExecStart=/bin/sleep infinity\n" }]
  - expect:
      converged: false
      problem: halted
      touched: 1
      nodes:
        "*touched": {}
        "*":
          commands: [{ script: systemctl show --property=InvocationID kubelet | diff /run/kubelet-before - }]
  - delete: 70-broken
  - expect:
      nodes:
        "*":
          commands: [{ script: pgrep --count --exact kubelet, prints: "1" }]
  - patchPool: { name: worker, spec: { rollout: null } }
  - apply:
      - apiVersion: operator.openshift.io/v1
        kind: MachineConfiguration
        metadata: { name: cluster }
        spec: { nodeDisruptionPolicy: { units: [] } }
