version: 1
description: A config cannot be applied on the first node; nothing is drained, and deleting it is enough

cluster:
  nodes: 3

steps:
  - title: Someone left a file where the config needs a directory
    fault: { type: handEdit, node: worker-0, path: /etc/acme, contents: "a file\n" }
  - apply:
      - { name: 60-acme, files: { /etc/acme/x.conf: "x\n" } }
  - expect:
      converged: false
      problem: /etc/acme
      touched: 1
      reboots: 0
      nodes:
        worker-0: { phase: degraded, cordoned: false }

  - title: Deleting the config returns the node to Done
    delete: 60-acme
  - expect:
      reboots: 0
      nodes:
        "*": { config: initial, phase: idle }
