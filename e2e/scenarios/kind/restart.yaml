version: 1
description: A unit and its drop-in are restarted by policy, and an edit shows in the metrics until mcfg repair puts it back

steps:
  - apply:
      - apiVersion: operator.openshift.io/v1
        kind: MachineConfiguration
        metadata: { name: cluster }
        spec:
          nodeDisruptionPolicy:
            units:
              - name: greeter.service
                actions: [{ type: DaemonReload }, { type: Restart, restart: { serviceName: greeter.service } }]
      - name: 50-greeter
        units:
          - &greeter
            name: greeter.service
            enabled: true
            contents: |
              [Service]
              Type=oneshot
              RemainAfterExit=yes
              ExecStart=/bin/sh -c 'echo $$GREETING >> /run/greetings'
              [Install]
              WantedBy=multi-user.target
            dropins: [{ name: 10-greeting.conf, contents: "[Service]\nEnvironment=GREETING=hello\n" }]
  - expect: { reboots: 0 }
  - apply:
      - name: 50-greeter
        units:
          - <<: *greeter
            dropins: [{ name: 10-greeting.conf, contents: "[Service]\nEnvironment=GREETING=welcome\n" }]
  - expect:
      reboots: 0
      nodes:
        master-0: {}
        "*":
          commands:
            - { script: xargs </run/greetings, prints: hello welcome }
            - { script: systemctl is-enabled greeter.service, prints: enabled }

  - run: { node: worker-0, script: echo Nice=5 >>/etc/systemd/system/greeter.service.d/10-greeting.conf }
  - expect:
      converged: false
      problem: 10-greeting.conf
      nodes:
        master-0:
          commands:
            - script: |
                namespace=openshift-machine-config-operator
                pod=$(kubectl get pods -n $namespace -l k8s-app=machine-config-daemon --field-selector spec.nodeName=worker-0 -o name)
                kubectl get --raw "/api/v1/namespaces/$namespace/pods/${pod#pod/}/proxy/metrics" | grep '^mcd_config_drift [1-9]'
  - mcfg: [repair, node/worker-0, --confirm]
  - expect: { reboots: 0 }
