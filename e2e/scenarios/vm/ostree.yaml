version: 1
description: On plain ostree, kernel arguments take effect, and the guard rolls back a deployment and both copies of /etc
cluster: { os: ostree, nodes: 1, masters: 0 }

steps:
  - run: { node: worker-0, script: echo mine >/etc/by-hand }
  - title: A kernel argument and a file
    apply: [{ name: 50-good, kernelArguments: [lab.good=1, 'lab.words="a b"'], files: { /etc/lab.conf: "good\n" } }]
  - expect:
      reboots: 1
      nodes: { worker-0: { kernelArguments: { lab.good=1: true, 'lab.words="a b"': true } } }

  - title: An update that takes the network away
    patchPool: { name: worker, spec: { rollout: { healthTimeout: 90s, onFailure: Revert } } }
  - apply:
      - name: 60-no-network
        kernelArguments: [lab.lost=1]
        files:
          { /etc/lab.conf: "bad\n", /etc/systemd/network/10-off.network: "[Match]\nName=eth1\n[Link]\nUnmanaged=yes\n" }
  - expect:
      converged: false
      problem: halted
      reboots: 2
      nodes:
        worker-0:
          phase: idle
          cordoned: false
          kernelArguments: { lab.good=1: true, lab.lost=1: false }
          files: { /etc/lab.conf: "good\n", /etc/by-hand: "mine\n", /etc/systemd/network/10-off.network: null }
  - delete: 60-no-network
  - expect: { reboots: 0 }
