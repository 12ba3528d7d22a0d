version: 1
description: Five configs arrive one after another; with settle, each node reboots once

cluster:
  nodes: 3
  pools:
    worker:
      rollout: { settle: 4s }

steps:
  - title: Five configs arrive, and each node reboots once
    apply: [{ name: 61-a, files: { /etc/burst/a: "a\n" } }]
  - after: 300ms
    apply: [{ name: 62-b, files: { /etc/burst/b: "b\n" } }]
  - after: 300ms
    apply: [{ name: 63-c, files: { /etc/burst/c: "c\n" } }]
  - after: 300ms
    apply: [{ name: 64-d, files: { /etc/burst/d: "d\n" } }]
  - after: 300ms
    apply: [{ name: 65-e, files: { /etc/burst/e: "e\n" } }]
  - expect:
      reboots: 3
      nodes:
        "*": { files: { /etc/burst/a: "a\n", /etc/burst/e: "e\n" } }
