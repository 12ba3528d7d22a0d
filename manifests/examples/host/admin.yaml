# An administrator. Put your own key in: this one's private half was thrown away.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-admin
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    users:
      - name: ops
        groups: [sudo]
        shell: /bin/bash
        sshKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJtIyPlrhQ2s1y01a5ytJyhjjI/S5RaLnicwNFd2g6sR ops
    files:
      - path: /etc/sudoers.d/ops
        mode: 0440
        text: |
          ops ALL=(ALL) NOPASSWD: ALL
