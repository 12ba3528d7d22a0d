apiVersion: apps/v1
kind: Deployment
metadata:
  name: machine-config-controller
  namespace: openshift-machine-config-operator
spec:
  # One leads. The other takes over at once when the leader's own node is drained.
  replicas: 2
  selector:
    matchLabels:
      k8s-app: machine-config-controller
  template:
    metadata:
      labels:
        k8s-app: machine-config-controller
    spec:
      serviceAccountName: machine-config-controller
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }
        - { key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule }
        # Only a controller can end a drain or configure a new node, so it must be able to run when every node is
        # cordoned or new.
        - { key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule }
        - { key: machineconfiguration.openshift.io/unconfigured, operator: Exists }
        - { key: startup-taint.cluster-autoscaler.kubernetes.io/unconfigured, operator: Exists }
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              preference:
                matchExpressions: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    k8s-app: machine-config-controller
      containers:
        - name: machine-config-controller
          image: mcfg:0.1.0
          args: [controller, --metrics-port=8797]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            # For manifests/server. Without its Secret these do nothing.
            - name: MCFG_SERVER_URL
              valueFrom:
                secretKeyRef: { name: machine-config-server, key: url, optional: true }
            - { name: MCFG_SERVER_CA, value: /etc/mcfg/server/ca.crt }
            - { name: MCFG_SERVER_TOKEN_FILE, value: /etc/mcfg/server/token }
          volumeMounts:
            - { name: server-access, mountPath: /etc/mcfg/server, readOnly: true }
          ports:
            - { name: metrics, containerPort: 8797 }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: { cpu: 20m, memory: 128Mi }
          # The user comes from the image, so that OpenShift can assign its own.
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - name: server-access
          secret:
            secretName: machine-config-server
            optional: true
            items: [{ key: ca.crt, path: ca.crt }, { key: token, path: token }]
