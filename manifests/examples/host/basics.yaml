# A kernel argument, which takes a reboot, a time server and an sshd setting.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-basics
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  kernelArguments: [transparent_hugepage=madvise]
  host:
    files:
      - path: /etc/chrony/sources.d/example.sources
        text: |
          server ntp.example iburst
      - path: /etc/ssh/sshd_config.d/10-no-passwords.conf
        text: |
          PasswordAuthentication no
