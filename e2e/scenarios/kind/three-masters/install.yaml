version: 1
description: Three masters behind a load balancer, with no rollout settings

cluster:
  masters: 3
  nodes: 0
  os: debian
  defaults: { soak: 30s, healthTimeout: 2m }

steps:
  - expect: { reboots: 0, nodes: { "*": { config: target } } }
