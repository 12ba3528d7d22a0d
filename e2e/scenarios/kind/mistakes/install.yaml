version: 1
description: Five pools of two nodes with no rollout settings, so that five mistakes can be made at once

cluster:
  masters: 1
  nodes: 0
  os: debian
  defaults: { soak: 1m, healthTimeout: 3m }
  daemonSets: [network]
  machines:
    a-0: &a { labels: { node-role.kubernetes.io/a: "" } }
    a-1: *a
    b-0: &b { labels: { node-role.kubernetes.io/b: "" } }
    b-1: *b
    c-0: &c { labels: { node-role.kubernetes.io/c: "" } }
    c-1: *c
    d-0: &d { labels: { node-role.kubernetes.io/d: "" } }
    d-1: *d
    e-0: &e { labels: { node-role.kubernetes.io/e: "" } }
    e-1: *e
  objects:
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfigPool
      metadata: { name: a }
      spec:
        machineConfigSelector:
          matchExpressions: [{ key: machineconfiguration.openshift.io/role, operator: In, values: [worker, a] }]
        nodeSelector: { matchLabels: { node-role.kubernetes.io/a: "" } }
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfigPool
      metadata: { name: b }
      spec:
        machineConfigSelector:
          matchExpressions: [{ key: machineconfiguration.openshift.io/role, operator: In, values: [worker, b] }]
        nodeSelector: { matchLabels: { node-role.kubernetes.io/b: "" } }
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfigPool
      metadata: { name: c }
      spec:
        machineConfigSelector:
          matchExpressions: [{ key: machineconfiguration.openshift.io/role, operator: In, values: [worker, c] }]
        nodeSelector: { matchLabels: { node-role.kubernetes.io/c: "" } }
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfigPool
      metadata: { name: d }
      spec:
        machineConfigSelector:
          matchExpressions: [{ key: machineconfiguration.openshift.io/role, operator: In, values: [worker, d] }]
        nodeSelector: { matchLabels: { node-role.kubernetes.io/d: "" } }
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfigPool
      metadata: { name: e }
      spec:
        machineConfigSelector:
          matchExpressions: [{ key: machineconfiguration.openshift.io/role, operator: In, values: [worker, e] }]
        nodeSelector: { matchLabels: { node-role.kubernetes.io/e: "" } }

steps:
  - expect: { reboots: 0, nodes: { "*": { config: target } } }
