{{- /*
Before Helm deletes anything, this stops the controller, has the daemons disarm their guards, and lifts mcfg's cordons.
It lacks the label part-of=mcfg, since the command waits for every pod that has it to end.
*/ -}}
{{- define "mcfg.hook" -}}
name: mcfg-uninstall
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
{{- $namespace := .Release.Namespace | quote -}}
{{- $controller := .Files.Get "base/controller.yaml" | fromYaml -}}
{{- include "mcfg.tune" (list $controller .Values) -}}
{{- $pod := $controller.spec.template.spec }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mcfg.hook" . | nindent 2 }}
  namespace: {{ $namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcfg.hook" . | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [get, list, patch] }
  - { apiGroups: [apps], resources: [deployments, daemonsets], verbs: [list] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [machine-config-controller], verbs: [list, delete] }
  - { apiGroups: [machineconfiguration.openshift.io], resources: [machineconfignodes], verbs: [list, patch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mcfg.hook" . | nindent 2 }}
  namespace: {{ $namespace }}
rules:
  - { apiGroups: [""], resources: [pods], verbs: [list, delete] }
  - { apiGroups: [apps], resources: [deployments, daemonsets], verbs: [delete] }
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  {{- include "mcfg.hook" . | nindent 2 }}
  {{- if eq . "Role" }}
  namespace: {{ $namespace }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: mcfg-uninstall }
subjects: [{ kind: ServiceAccount, name: mcfg-uninstall, namespace: {{ $namespace }} }]
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "mcfg.hook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
  namespace: {{ $namespace }}
spec:
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: mcfg-uninstall
      restartPolicy: Never
      # It may run wherever the controller may, which includes cordoned nodes.
      {{- pick $pod "tolerations" "nodeSelector" "imagePullSecrets" | toYaml | nindent 6 }}
      containers:
        - name: uninstall
          args: [uninstall, --confirm, --nodes-only]
          env: [{ name: POD_NAMESPACE, value: {{ $namespace }} }]
          {{- pick (first $pod.containers) "image" "securityContext" "resources" | toYaml | nindent 10 }}
