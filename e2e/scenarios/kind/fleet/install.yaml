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
        token=$(kubectl exec -n acme-nodes "$pod" -- cat /var/run/secrets/kubernetes.io/serviceaccount/token)
        server=$(kubectl config view -o jsonpath='{..server}')
        write() {
          kubectl --kubeconfig=/dev/null --server="$server" --certificate-authority=/etc/kubernetes/pki/ca.crt --token="$token" \
            patch --dry-run=server --type=merge "$@"
        }
        write machineconfignode worker-0 --subresource=status -p '{"status":{"leftOut":"test"}}'
        write machineconfignode worker-1 --subresource=status -p '{"status":{"leftOut":"test"}}' 2>&1 | grep ValidatingAdmissionPolicy
        write node worker-1 -p '{"spec":{"unschedulable":true}}' 2>&1 | grep Forbidden
  - expect: { reboots: 0 }
