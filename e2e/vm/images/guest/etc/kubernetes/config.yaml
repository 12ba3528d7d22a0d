apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
enableServer: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
resolvConf: ""
staticPodPath: /etc/kubernetes/manifests
