# No image is published: build one from the Containerfile, and name it here, with its tag or digest.
image: mcfg:0.1.0
imagePullSecrets: []

# Each of controller, daemon and server takes these, and keeps what its manifest says for any that is not set:
#   priorityClassName   "" for none
#   nodeSelector        added to the manifest's
#   tolerations         added to the manifest's
#   extraArgs           added to the command line, such as [--default-soak=10m]
#   resources           in place of the manifest's
controller:
  replicas: 2
daemon: {}

# The config server, which needs the Secret and the namespace of docs/server.md.
server:
  enabled: false

# A PodMonitor and alerts, which need the Prometheus Operator.
monitoring:
  enabled: false
