version: 1
description: Six power cuts at different points of updates to files, each of which ends whole
cluster:
  os: debian
  nodes: 1
  masters: 0
  objects:
    - apiVersion: operator.openshift.io/v1
      kind: MachineConfiguration
      metadata: { name: cluster }
      spec: { nodeDisruptionPolicy: { files: [{ path: /etc/lab, actions: [{ type: None }] }] } }

# Each `run` freezes the daemon at one point of its work, so that the cut falls there.
steps:
  - title: Once the journal is written
    apply:
      [
        {
          name: 50-files,
          files: { /etc/lab/a: one, /etc/lab/b: one, /etc/lab/c: one, /etc/lab/d: one, /etc/lab/e: one },
        },
      ]
  - run:
      {
        node: worker-0,
        script: "daemon=$(pidof node); until [ -e /var/lib/machine-config-daemon/journal ]; do :; done; kill -STOP $daemon",
      }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      {
        nodes:
          {
            worker-0:
              { files: { /etc/lab/a: one, /etc/lab/b: one, /etc/lab/c: one, /etc/lab/d: one, /etc/lab/e: one } },
          },
      }

  - title: After the first file
    apply:
      [
        {
          name: 50-files,
          files: { /etc/lab/a: two, /etc/lab/b: two, /etc/lab/c: two, /etc/lab/d: two, /etc/lab/e: two },
        },
      ]
  - run:
      {
        node: worker-0,
        script: "daemon=$(pidof node); until read -r text </etc/lab/a; [ $text = two ]; do :; done; kill -STOP $daemon",
      }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      {
        nodes:
          {
            worker-0:
              { files: { /etc/lab/a: two, /etc/lab/b: two, /etc/lab/c: two, /etc/lab/d: two, /etc/lab/e: two } },
          },
      }

  - title: Between two files
    apply:
      [
        {
          name: 50-files,
          files: { /etc/lab/a: three, /etc/lab/b: three, /etc/lab/c: three, /etc/lab/d: three, /etc/lab/e: three },
        },
      ]
  - run:
      {
        node: worker-0,
        script: "daemon=$(pidof node); until read -r text </etc/lab/c; [ $text = three ]; do :; done; kill -STOP $daemon",
      }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      {
        nodes:
          {
            worker-0:
              {
                files:
                  { /etc/lab/a: three, /etc/lab/b: three, /etc/lab/c: three, /etc/lab/d: three, /etc/lab/e: three },
              },
          },
      }

  - title: After the last file
    apply:
      [
        {
          name: 50-files,
          files: { /etc/lab/a: four, /etc/lab/b: four, /etc/lab/c: four, /etc/lab/d: four, /etc/lab/e: four },
        },
      ]
  - run:
      {
        node: worker-0,
        script: "daemon=$(pidof node); until read -r text </etc/lab/e; [ $text = four ]; do :; done; kill -STOP $daemon",
      }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      {
        nodes:
          {
            worker-0:
              { files: { /etc/lab/a: four, /etc/lab/b: four, /etc/lab/c: four, /etc/lab/d: four, /etc/lab/e: four } },
          },
      }

  - title: Once the journal is gone, before the node says Done
    apply:
      [
        {
          name: 50-files,
          files: { /etc/lab/a: five, /etc/lab/b: five, /etc/lab/c: five, /etc/lab/d: five, /etc/lab/e: five },
        },
      ]
  - run:
      {
        node: worker-0,
        script: "daemon=$(pidof node); until read -r text </etc/lab/e; [ $text = five ] && [ ! -e /var/lib/machine-config-daemon/journal ]; do :; done; kill -STOP $daemon",
      }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      {
        nodes:
          {
            worker-0:
              { files: { /etc/lab/a: five, /etc/lab/b: five, /etc/lab/c: five, /etc/lab/d: five, /etc/lab/e: five } },
          },
      }

  - title: In the middle of a removal
    delete: 50-files
  - run: { node: worker-0, script: "daemon=$(pidof node); until [ ! -e /etc/lab/c ]; do :; done; kill -STOP $daemon" }
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      {
        nodes:
          {
            worker-0:
              { files: { /etc/lab/a: null, /etc/lab/b: null, /etc/lab/c: null, /etc/lab/d: null, /etc/lab/e: null } },
          },
      }
