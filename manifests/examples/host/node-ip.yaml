# A value for each node.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-node-ip
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    values:
      IP: { node: InternalIP }
    files:
      - path: /etc/default/kubelet
        text: |
          KUBELET_EXTRA_ARGS=--node-ip=$(values.IP)
