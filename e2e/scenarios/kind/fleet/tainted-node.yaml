version: 1
description: A node that registers with the start-up taint is configured in a closed window, and runs no workload until then

steps:
  - title: Make worker-2 a new machine
    run:
      node: worker-2
      script: |
        systemctl stop kubelet
        for task in $(ctr -n k8s.io tasks list -q); do ctr -n k8s.io tasks kill --signal KILL "$task" || true; done
        rm -r /etc/machine-config-daemon /etc/sandbox-role
        echo KUBELET_EXTRA_ARGS=--register-with-taints=machineconfiguration.openshift.io/unconfigured:NoSchedule >/etc/default/kubelet
  - run: { node: master-0, script: kubectl delete node/worker-2 machineconfignode/worker-2 }
  - apply: [{ name: 50-site, files: { /etc/acme/site.conf: "needed\n" } }]
  - expect: { reboots: 2, pools: { worker: { updated: 2 } } }
  - patchPool:
      name: worker
      spec: { rollout: { maintenanceWindows: [{ days: [Sun], start: "03:07", end: "03:08" }] } }
  - title: Make a pod that can run only there, and that fails for good if it starts before the file is written
    run:
      node: master-0
      script: |
        image=$(kubectl get daemonset -n acme-nodes machine-config-daemon -o jsonpath='{..containers[0].image}')
        kubectl create -f - <<END
        apiVersion: v1
        kind: Pod
        metadata: { name: eager }
        spec:
          restartPolicy: Never
          nodeSelector: { kubernetes.io/hostname: worker-2 }
          volumes: [{ name: etc, hostPath: { path: /etc } }]
          containers: [{ name: main, image: "$image", command: [cat, /host/acme/site.conf], volumeMounts: [{ name: etc, mountPath: /host }] }]
        END
  - run: { node: worker-2, script: systemctl start kubelet }
  - run:
      node: master-0
      script: kubectl wait --for=create node/worker-2 --timeout=5m && kubectl label node worker-2 node-role.kubernetes.io/worker=
  - expect:
      reboots: 1
      pools: { worker: { updated: 3 } }
      nodes:
        master-0:
          commands:
            - { script: "kubectl get node worker-2 -o jsonpath='{.spec.taints}'", prints: "" }
            - { script: kubectl logs eager, prints: needed }
  - patchPool: { name: worker, spec: { rollout: null } }
