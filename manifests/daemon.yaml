apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: machine-config-daemon
  namespace: openshift-machine-config-operator
spec:
  selector:
    matchLabels:
      k8s-app: machine-config-daemon
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        k8s-app: machine-config-daemon
    spec:
      serviceAccountName: machine-config-daemon
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      # It has to run on a node that is cordoned, tainted or NotReady.
      tolerations:
        - operator: Exists
      # systemctl talks to systemd only from the same PID namespace.
      hostPID: true
      # With this and the kubelet's address for the API server, a config that breaks the pod network can be taken back.
      hostNetwork: true
      # On SIGTERM the daemon finishes the write under way, which may be the pull of an OS image.
      terminationGracePeriodSeconds: 600
      containers:
        - name: machine-config-daemon
          image: mcfg:0.1.0
          args:
            - daemon
            - --root=/rootfs
            - --metrics-port=8797
            - --kubelet-healthz=http://127.0.0.1:10248/healthz
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: { fieldPath: spec.nodeName }
          ports:
            - { name: metrics, containerPort: 8797 }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 30
            timeoutSeconds: 20
            # A node that has just booted can be starved for minutes, and a restart only adds to that.
            failureThreshold: 10
          resources:
            requests: { cpu: 5m, memory: 80Mi }
          securityContext:
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: rootfs, mountPath: /rootfs, mountPropagation: HostToContainer }
      volumes:
        - name: rootfs
          hostPath: { path: /, type: Directory }
