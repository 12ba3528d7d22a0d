# A mirror of Docker Hub. containerd's config_path must name /etc/containerd/certs.d.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-mirror
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    files:
      - path: /etc/containerd/certs.d/docker.io/hosts.toml
        text: |
          [host."https://mirror.example"]
            capabilities = ["pull", "resolve"]
