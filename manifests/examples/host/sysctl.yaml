# A sysctl, with no reboot. Deleting this config puts the earlier value back.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-sysctl
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    sysctls:
      fs.inotify.max_user_instances: "1024"
