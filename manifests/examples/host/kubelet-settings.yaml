# Kubelet settings. On a kubeadm node they become a drop-in, and the kubelet is restarted.
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: max-pods
spec:
  machineConfigPoolSelector:
    matchLabels: { pools.operator.machineconfiguration.openshift.io/worker: "" }
  kubeletConfig:
    maxPods: 200
