# Pulls by digest try the mirror first. CRI-O is reloaded, and no node drains.
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata:
  name: team-mirror
spec:
  imageDigestMirrors:
    - source: registry.example.com/team
      mirrors:
        - mirror.example.com/team
