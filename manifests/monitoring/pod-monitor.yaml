apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mcfg
  namespace: openshift-machine-config-operator
spec:
  selector:
    matchExpressions:
      - { key: k8s-app, operator: In, values: [machine-config-controller, machine-config-daemon] }
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      # A daemon's metrics are about the node it runs on. The controller's name their own node.
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_label_k8s_app, __meta_kubernetes_pod_node_name]
          regex: machine-config-daemon;(.+)
          targetLabel: node
