# Credentials from a Secret. The file gets the mode 0600. First:
#   kubectl -n openshift-machine-config-operator create secret generic mirror --from-file=auth
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-credentials
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    values:
      AUTH: { secret: { name: mirror, key: auth } }
    files:
      - path: /var/lib/kubelet/config.json
        text: |
          {"auths": {"mirror.example": {"auth": "$(values.AUTH)"}}}
