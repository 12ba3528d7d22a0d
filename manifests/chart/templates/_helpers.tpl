{{/* Applies the values to a Deployment or DaemonSet, in place. Takes a list of the object and the chart's values. */}}
{{- define "mcfg.tune" -}}
  {{- $object := first . -}}
  {{- $values := last . -}}
  {{- $own := get $values (trimPrefix "machine-config-" $object.metadata.name) | default dict -}}
  {{- $pod := $object.spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- $_ := set $object.spec.template.metadata.labels "app.kubernetes.io/part-of" "mcfg" -}}
  {{- $_ = set $container "image" $values.image -}}
  {{- with $values.imagePullSecrets }}{{ $_ = set $pod "imagePullSecrets" . }}{{ end -}}
  {{- with $own.extraArgs }}{{ $_ = set $container "args" (concat $container.args .) }}{{ end -}}
  {{- with $own.resources }}{{ $_ = set $container "resources" . }}{{ end -}}
  {{- with $own.tolerations }}{{ $_ = set $pod "tolerations" (concat $pod.tolerations .) }}{{ end -}}
  {{- with $own.nodeSelector }}{{ $_ = set $pod "nodeSelector" (merge (dict) . $pod.nodeSelector) }}{{ end -}}
  {{- if hasKey $own "priorityClassName" }}{{ $_ = set $pod "priorityClassName" $own.priorityClassName }}{{ end -}}
  {{- if eq $object.kind "Deployment" }}{{ $_ = set $object.spec "replicas" $own.replicas }}{{ end -}}
{{- end -}}
