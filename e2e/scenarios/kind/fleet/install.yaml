version: 1
description: helm installs the chart in another namespace, and a daemon there can report on its own node and no other

cluster:
  masters: 1
  nodes: 3
  os: debian
  chartNamespace: acme-nodes
  workloads:
    - { name: web, replicas: 2, minAvailable: 1 }

steps:
  - expect: { reboots: 0, nodes: { "*": { config: target } } }
  - run:
      node: master-0
      script: |
        test -z "$(kubectl get pods -n openshift-machine-config-operator -o name)"
        pod=$(kubectl get pods -n acme-nodes -l k8s-app=machine-config-daemon --field-selector spec.nodeName=worker-0 -o name)
        account=/var/run/secrets/kubernetes.io/serviceaccount
        # kubectl would read the object first, which no daemon may.
        write() {
          kubectl exec -n acme-nodes "$pod" -- env NODE_EXTRA_CA_CERTS=$account/ca.crt node -e "
            const headers = { authorization: 'Bearer ' + fs.readFileSync('$account/token'), 'content-type': 'application/merge-patch+json' };
            fetch('https://' + process.env.KUBERNETES_SERVICE_HOST + '$1?dryRun=All', { method: 'PATCH', headers, body: '{}' })
              .then(async (answer) => console.log(answer.status, (await answer.json()).message))"
        }
        machines=/apis/machineconfiguration.openshift.io/v1/machineconfignodes
        write $machines/worker-0/status | grep ^200
        write $machines/worker-1/status | grep ValidatingAdmissionPolicy
        write /api/v1/nodes/worker-1 | grep ^403
  - expect: { reboots: 0 }
