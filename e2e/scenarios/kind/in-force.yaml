version: 1
description: A CA, a registry mirror and an sshd setting take effect with no reboot, and end with their config

# Sysctls are left to the virtual machines: these nodes share this machine's kernel, so systemd-sysctl is masked on them.
steps:
  - run:
      node: "*"
      script: |
        command -v sshd busybox || (apt-get update && apt-get install --yes openssh-server busybox)
        systemd-run --unit=mirror busybox httpd -f -vv -p 127.0.0.1:5000 -h /mnt
  - apply:
      - apiVersion: operator.openshift.io/v1
        kind: MachineConfiguration
        metadata: { name: cluster }
        spec:
          nodeDisruptionPolicy:
            files:
              - { path: /usr/local/share/ca-certificates, actions: &apply [{ type: Apply }] }
              - { path: /etc/containerd/certs.d, actions: *apply }
              - { path: /etc/ssh/sshd_config.d, actions: *apply }
      - name: 50-in-force
        files:
          /etc/ssh/sshd_config.d/50-acme.conf: "Port 2222\n"
          /etc/containerd/certs.d/127.0.0.1:5999/hosts.toml: "[host.\"http://127.0.0.1:5000\"]\ncapabilities = [\"pull\", \"resolve\"]\n"
          /usr/local/share/ca-certificates/acme.crt: |
            -----BEGIN CERTIFICATE-----
            MIIBhjCCASugAwIBAgIUU50q3Mawik+xx8PeJCZWVKPB+p4wCgYIKoZIzj0EAwIw
            FzEVMBMGA1UEAwwMbWNmZyB0ZXN0IENBMCAXDTI3MDEwMTA5MTA0NVoYDzIxMjYx
            MjA4MDkxMDQ1WjAXMRUwEwYDVQQDDAxtY2ZnIHRlc3QgQ0EwWTATBgcqhkjOPQIB
            BggqhkjOPQMBBwNCAASaaEFomr5kcxpm2bz80RqGFTE/MD8V+egVll7hPF8Pc8Iz
            PAiEZBdv+HT0pE4Ny1Waq3bjjlW3kdmvHMo4Ee4Po1MwUTAdBgNVHQ4EFgQUJqF1
            c+y6qDkzifQW714xKegvkPIwHwYDVR0jBBgwFoAUJqF1c+y6qDkzifQW714xKegv
            kPIwDwYDVR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNJADBGAiEAmr1WEfkwtAHQ
            1idMQqcyd8fcVbowWy0/zxgNS5H2KL4CIQC61zYBCRGo4TC2/4EBAsQjEvyUlSed
            KgnXVtoSiw9bzg==
            -----END CERTIFICATE-----
  - expect:
      reboots: 0
      touched: 2
      nodes:
        "*touched":
          commands:
            - script: cp /usr/local/share/ca-certificates/acme.crt /run && openssl verify -no_check_time /run/acme.crt
            - script: ss --listening --tcp --numeric --processes | grep ':2222 .*sshd'
  - run:
      node: master-0
      script: kubectl run first --image=127.0.0.1:5999/first --overrides='{"spec":{"nodeName":"worker-0"}}'
  - expect:
      nodes:
        worker-0:
          commands: [{ script: journalctl --unit=mirror | grep /v2/first/ }]

  - delete: 50-in-force
  - expect:
      reboots: 0
      touched: 2
      nodes:
        "*touched":
          commands:
            - { script: openssl verify -no_check_time /run/acme.crt, succeeds: false }
            - script: ss --listening --tcp --numeric --processes | grep ':22 .*sshd'
  - run:
      node: master-0
      script: kubectl run second --image=127.0.0.1:5999/second --overrides='{"spec":{"nodeName":"worker-0"}}'
  - expect:
      nodes:
        master-0:
          commands: [{ script: kubectl get pod second | grep -E 'ErrImagePull|ImagePullBackOff' }]
        worker-0:
          commands: [{ script: journalctl --unit=mirror | grep /v2/second/, succeeds: false }]
  - run: { node: master-0, script: kubectl delete pod first second }
