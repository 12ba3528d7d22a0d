apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: machine-config-server
  namespace: openshift-machine-config-operator
spec:
  selector:
    matchLabels:
      k8s-app: machine-config-server
  template:
    metadata:
      labels:
        k8s-app: machine-config-server
    spec:
      serviceAccountName: machine-config-server
      priorityClassName: system-cluster-critical
      # A machine that is not yet a node cannot reach a Service.
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      # The label is empty on kubeadm, and "true" on k3s and RKE2.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
      tolerations:
        - { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }
        - { key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule }
      containers:
        - name: machine-config-server
          image: mcfg:0.1.0
          args:
            - server
            - --tls-cert=/etc/mcfg/server/tls.crt
            - --tls-key=/etc/mcfg/server/tls.key
            - --token-file=/etc/mcfg/server/token
            - --bootstrap-dir=/etc/mcfg/bootstrap
          ports:
            - { name: https, containerPort: 22623 }
          readinessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: { cpu: 10m, memory: 80Mi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: credentials, mountPath: /etc/mcfg/server, readOnly: true }
            - { name: bootstrap, mountPath: /etc/mcfg/bootstrap, readOnly: true }
      volumes:
        - name: credentials
          secret: { secretName: machine-config-server }
        - name: bootstrap
          secret: { secretName: node-bootstrapper-token, optional: true }
