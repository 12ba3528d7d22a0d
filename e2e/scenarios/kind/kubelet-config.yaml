version: 1
description: A KubeletConfig changes the workers' pod capacity with no reboot, a value that stops the kubelet is refused, and a delete restores it

steps:
  - run: { node: worker-0, script: sha256sum /etc/kubernetes/kubelet.conf >/run/kubeconfig-before }
  - apply:
      - &tuning
        apiVersion: machineconfiguration.openshift.io/v1
        kind: KubeletConfig
        metadata: { name: pods }
        spec:
          machineConfigPoolSelector: &workers
            matchLabels: { pools.operator.machineconfiguration.openshift.io/worker: "" }
          kubeletConfig: { maxPods: 77 }
  - expect:
      reboots: 0
      touched: 2
      nodes:
        master-0:
          commands:
            - script: &capacity kubectl get nodes worker-0 worker-1 -o jsonpath='{..capacity.pods}'
              prints: 77 77

  - apply:
      - <<: *tuning
        spec: { machineConfigPoolSelector: *workers, kubeletConfig: { maxPods: 88, containerLogMaxFiles: 1 } }
  - expect:
      converged: false
      problem: containerLogMaxFiles
      touched: 0
      nodes:
        master-0:
          commands:
            - script: kubectl get kubeletconfig pods -o jsonpath='{.status.conditions[?(@.type=="Failure")].message}' | grep containerLogMaxFiles

  - delete: KubeletConfig/pods
  - expect:
      reboots: 0
      touched: 2
      nodes:
        master-0:
          commands: [{ script: *capacity, prints: 110 110 }]
        worker-0:
          commands: [{ script: sha256sum --check /run/kubeconfig-before }]
