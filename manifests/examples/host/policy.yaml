# Spares the reboot for the whole files of these examples, and for a file that is read at each use.
apiVersion: operator.openshift.io/v1
kind: MachineConfiguration
metadata:
  name: cluster
spec:
  nodeDisruptionPolicy:
    files:
      - { path: /etc/containerd/certs.d, actions: [{ type: Apply }] }
      - { path: /etc/default/kubelet, actions: [{ type: Apply }] }
      - { path: /etc/sudoers.d, actions: [{ type: Apply }] }
      - { path: /etc/chrony/sources.d, actions: [{ type: Apply }] }
      - { path: /etc/ssh/sshd_config.d, actions: [{ type: Apply }] }
      - { path: /etc/login.defs, actions: [{ type: None }] }
