version: 1
description: A unit that uses all memory some time after the boot reaches one node, which comes back by itself
cluster: { os: debian, nodes: 2, masters: 0, defaults: { soak: 3m, healthTimeout: 4m } }

steps:
  - expect: { reboots: 0 }
  - apply:
      - name: 50-leaks
        units:
          - name: leaks.service
            enabled: true
            contents: |
              [Service]
              ExecStart=sh -c 'sleep 120; exec tail /dev/zero'
              [Install]
              WantedBy=multi-user.target
  - expect:
      converged: false
      problem: halted
      touched: 1
      reboots: 2
      nodes:
        "*": { phase: idle, cordoned: false, config: initial }
  - delete: 50-leaks
  - expect: { reboots: 0 }
