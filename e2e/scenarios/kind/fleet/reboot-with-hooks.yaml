version: 1
description: A rolling reboot runs a Job before each node's drain, and another after its return

steps:
  - run:
      node: master-0
      script: |
        image=$(kubectl get daemonset -n acme-nodes machine-config-daemon -o jsonpath='{..containers[0].image}')
        for hook in before after; do
          kubectl create cronjob -n acme-nodes $hook --image="$image" --schedule='@yearly' --dry-run=client -o json -- sh -c 'echo $NODE_NAME' |
            sed 's/"schedule"/"suspend": true, &/; s/"restartPolicy"/"nodeName": "master-0", &/' | kubectl create -f -
        done
  - patchPool:
      name: worker
      spec: { rollout: { hooks: { beforeDrain: [{ cronJob: before }], afterReturn: [{ cronJob: after }] } } }
  - mcfg: [rollout, reboot, mcp/worker, --confirm]
  - expect:
      reboots: 3
      touched: 0
      nodes:
        "*": { cordoned: false }
        master-0:
          commands:
            # In the order in which they were made, each node has its two hooks before the next has any.
            - script: |
                for job in $(kubectl get jobs -n acme-nodes --sort-by=.metadata.creationTimestamp -o name); do
                  echo "$(kubectl logs -n acme-nodes $job) ${job#*/}" | sed 's/-[0-9a-f]*$//'
                done | paste - - | awk '$1 == $3 { print $1, $2, $4 }' | sort
              prints: |
                worker-0 before after
                worker-1 before after
                worker-2 before after
  - patchPool: { name: worker, spec: { rollout: null } }
