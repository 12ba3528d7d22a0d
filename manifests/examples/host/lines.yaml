# Lines in files that others own. Deleting this config takes back only these.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-lines
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    edits:
      - { path: /etc/hosts, name: mirror, block: "192.0.2.5 mirror.example\n" }
      - { path: /etc/login.defs, name: umask, line: "UMASK 027", replaces: '^UMASK\s' }
