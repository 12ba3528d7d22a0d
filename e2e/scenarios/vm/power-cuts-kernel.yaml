version: 1
description: Four power cuts at different points of a change of kernel arguments, each of which ends whole
cluster: { os: debian, nodes: 1, masters: 0 }

# Each `run` freezes the daemon at one point of its work, so that the cut falls there.
steps:
  - title: Once the trial entry is written
    apply: [{ name: 50-arguments, kernelArguments: [lab.try=1] }]
  - run:
      {
        node: worker-0,
        script: "daemon=$(pidof node); until [ -e /boot/grub/custom.cfg ]; do :; done; kill -STOP $daemon",
      }
  - fault: { type: powerCut, node: worker-0 }
  - expect: { nodes: { worker-0: { kernelArguments: { lab.try=1: true } } } }

  - title: During the trial boot, which counts as a kernel that did not come up
    apply: [{ name: 50-arguments, kernelArguments: [lab.try=2] }]
  - { when: { phase: rebooting }, after: 20s, fault: { type: powerCut } }
  - expect:
      {
        converged: false,
        nodes: { worker-0: { cordoned: false, kernelArguments: { lab.try=1: true, lab.try=2: false } } },
      }

  - title: Once GRUB is told to try the entry
    apply: [{ name: 50-arguments, kernelArguments: [lab.try=3] }]
  - run:
      node: worker-0
      script: until grep -q next_entry=mcfg /boot/grub/grubenv; do :; done; kill -STOP $(pidof node); sync /boot/grub/grubenv
  - fault: { type: powerCut, node: worker-0 }
  - expect: { nodes: { worker-0: { kernelArguments: { lab.try=1: false, lab.try=3: true } } } }

  - title: After the trial boot, with its arguments half kept, which counts as a failure too
    apply: [{ name: 50-arguments, kernelArguments: [lab.try=4] }]
  - { when: { phase: rebooting }, expect: { atOnce: true, nodes: { worker-0: { phase: rebooting } } } }
  - when: { phase: applying }
    run:
      node: worker-0
      script: until grep -qs lab.try=4 /etc/default/grub.d/zz-mcfg.cfg; do sleep 0.2; done; kill -STOP $(pidof node)
  - fault: { type: powerCut, node: worker-0 }
  - expect:
      converged: false
      nodes:
        worker-0:
          cordoned: false
          kernelArguments: { lab.try=3: true, lab.try=4: false }
          commands:
            # The next kernel upgrade must not bring back what was given up.
            - script: grep -rho 'lab.try=.' /etc/default/grub.d /boot/grub | sort -u
              prints: lab.try=3
