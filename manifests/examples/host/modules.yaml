# Loads one kernel module now and at each boot. Blocking another takes a reboot.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-modules
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    modules: [iscsi_tcp]
    files:
      - path: /etc/modprobe.d/no-dccp.conf
        text: |
          install dccp /bin/false
