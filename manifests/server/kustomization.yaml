# Optional, and applied after manifests/. See docs/server.md for the Secret and the namespace that it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - user-data.yaml
  - server.yaml
labels:
  - pairs:
      app.kubernetes.io/part-of: mcfg
