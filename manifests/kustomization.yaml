apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# `mcfg uninstall` removes what has this label, and so never an object of upstream's that has the same name.
labels:
  - pairs:
      app.kubernetes.io/part-of: mcfg
    includeTemplates: true

resources:
  - namespace.yaml
  - crds/containerruntimeconfigs.yaml
  - crds/controllerconfigs.yaml
  - crds/kubeletconfigs.yaml
  - crds/machineconfignodes.yaml
  - crds/machineconfigpools.yaml
  - crds/machineconfigs.yaml
  - crds/machineconfigurations.yaml
  - crds/poolrollouts.yaml
  - rbac/controller.yaml
  - rbac/daemon.yaml
  - rbac/drain.yaml
  - rbac/leader-election.yaml
  - rbac/pull-secret.yaml
  - rbac/values.yaml
  - admission-policy.yaml
  - beside-upstream.yaml
  - controller.yaml
  - daemon.yaml
