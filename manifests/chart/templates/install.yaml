{{- /* The objects are the kustomization's own: base/ holds links to its files. */ -}}
{{- $patterns := list "base/*.yaml" "base/crds/*" "base/rbac/*" -}}
{{- if .Values.server.enabled }}{{ $patterns = append $patterns "base/server/*" }}{{ end -}}
{{- if .Values.monitoring.enabled }}{{ $patterns = append $patterns "base/monitoring/*" }}{{ end -}}
{{- $isOpenShift := .Capabilities.APIVersions.Has "config.openshift.io/v1" -}}

{{- range $pattern := $patterns -}}
{{- range $_, $bytes := $.Files.Glob $pattern -}}
  {{- /* In quotes, or a namespace such as 123 would be read as a number. The rest are inside longer strings. */ -}}
  {{- $text := toString $bytes | replace ": openshift-machine-config-operator" (printf ": %q" $.Release.Namespace) -}}
  {{- range $text | replace "openshift-machine-config-operator" $.Release.Namespace | splitList "\n---\n" -}}
    {{- $object := fromYaml . -}}
    {{- with $object.Error }}{{ fail . }}{{ end -}}
    {{- $metadata := $object.metadata | default dict -}}
    {{- /* Helm deletes what it installs, so it gets no Namespace. Only OpenShift has openshift-config. */ -}}
    {{- $isLeftOut := or (has $object.kind (list "Namespace" "Kustomization")) (and (eq (toString $metadata.namespace) "openshift-config") (not $isOpenShift)) -}}
    {{- if not $isLeftOut -}}
      {{- $_ := merge $metadata (dict "labels" (dict "app.kubernetes.io/part-of" "mcfg")) -}}
      {{- /* Helm never upgrades what is in a chart's crds/. Here they are upgraded, and an uninstall keeps them. */ -}}
      {{- if eq $object.kind "CustomResourceDefinition" -}}
        {{- $_ := merge $metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) -}}
      {{- else if has $object.kind (list "Deployment" "DaemonSet") -}}
        {{- include "mcfg.tune" (list $object $.Values) -}}
      {{- end }}
---
{{ toYaml $object }}
{{ end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
