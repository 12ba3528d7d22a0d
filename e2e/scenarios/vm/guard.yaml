version: 1
description: On GRUB, the guard undoes an update that takes the network away, with its kernel argument
cluster: { os: debian, nodes: 1, masters: 0, pools: { worker: { rollout: { healthTimeout: 90s, onFailure: Revert } } } }

steps:
  - apply:
      - name: 50-no-network
        kernelArguments: [lab.lost=1]
        files: { /etc/systemd/network/10-off.network: "[Match]\nName=eth1\n[Link]\nUnmanaged=yes\n" }
  - expect:
      converged: false
      problem: halted
      reboots: 2
      nodes:
        worker-0:
          {
            config: initial,
            phase: idle,
            cordoned: false,
            kernelArguments: { lab.lost=1: false },
            files: { /etc/systemd/network/10-off.network: null },
          }
  - delete: 50-no-network
  - expect: { reboots: 0 }
