# Apart from the main install, since it needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs:
      app.kubernetes.io/part-of: mcfg

resources:
  - alerts.yaml
  - pod-monitor.yaml
