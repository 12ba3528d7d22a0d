# Another version of the kubelet, as `apt-cache policy kubelet` prints it. Each node is drained first.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-kubelet-version
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    packages:
      - { name: kubelet, version: "1.34.3-1.1" }
