version: 1
description: With a budget of three, the masters still reboot one at a time

steps:
  - patchPool: { name: master, spec: { maxUnavailable: 3 } }
  - apply: [{ name: 50-motd, role: master, files: { /etc/acme/motd: "hello\n" } }]
  - expect: { reboots: 3, nodes: { "*": { cordoned: false, config: target } } }
