version: 1
description: Three mistakes in the network and two in the boot each reach one node, which comes back by itself

# Each acts only on its node's own network namespace or mounts.
steps:
  - apply:
      - name: firewall
        role: a
        units:
          - name: firewall.service
            enabled: true
            contents: |
              [Service]
              Type=oneshot
              ExecStart=iptables --insert INPUT --jump DROP
              ExecStart=iptables --insert OUTPUT --jump DROP
              [Install]
              WantedBy=multi-user.target
      - name: wrong-address
        role: b
        units:
          - name: wrong-address.service
            enabled: true
            contents: |
              [Service]
              Type=oneshot
              ExecStart=ip address flush dev eth0
              ExecStart=ip address add 192.0.2.7/32 dev eth0
              [Install]
              WantedBy=multi-user.target
      # In a loop, since the network plugin turns it on again for each pod.
      - name: no-forwarding
        role: c
        units:
          - name: no-forwarding.service
            enabled: true
            contents: |
              [Service]
              ExecStart=sh -c 'while sleep 2; do echo 0 >/proc/sys/net/ipv4/ip_forward; done'
              [Install]
              WantedBy=multi-user.target
      # In a container systemd ignores entries for devices, so this mount fails on an option.
      - name: failing-mount
        role: d
        files: { /etc/fstab: "tmpfs /mnt tmpfs size=lots 0 0\n" }
      - name: never-finishes
        role: e
        units:
          - name: never-finishes.service
            enabled: true
            contents: |
              [Service]
              Type=oneshot
              ExecStart=sleep infinity
              [Install]
              WantedBy=multi-user.target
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
  - delete: firewall
  - delete: wrong-address
  - delete: no-forwarding
  - delete: failing-mount
  - delete: never-finishes
  - expect: { reboots: 0 }
