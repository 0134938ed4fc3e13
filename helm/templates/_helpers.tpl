{{/* Of the operator's Deployment, Service and ServiceAccount. It leaves room for suffixes. */}}
{{- define "berth.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-berth") (contains "berth" .Release.Name) }}
{{- $name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "berth.operatorUser" -}}
system:serviceaccount:{{ .Release.Namespace }}:{{ include "berth.name" . }}
{{- end }}

{{- define "berth.labels" -}}
app.kubernetes.io/part-of: berth
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end }}

{{/* Takes (list . "operator") or (list . "codegen"). */}}
{{- define "berth.image" -}}
{{- $top := first . -}}
{{ $top.Values.image.registry }}/berth-{{ last . }}:{{ $top.Values.image.tag | default $top.Chart.AppVersion }}
{{- end }}

{{- define "berth.contentClaim" -}}
{{ .Values.content.existingClaim | default "content" }}
{{- end }}

{{- define "berth.scheme" -}}
{{ if .Values.api.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "berth.host" -}}
{{ include "berth.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "berth.url" -}}
{{ include "berth.scheme" . }}://{{ include "berth.host" . }}:{{ .Values.api.port }}
{{- end }}

{{/* The kubelet fills it in, for pods of this namespace. The brackets are in case it is IPv6. */}}
{{- define "berth.serviceAddress" -}}
[$({{ include "berth.name" . | upper | replace "-" "_" }}_SERVICE_HOST)]
{{- end }}

{{- define "berth.pullSecrets" -}}
imagePullSecrets: [{{ range .Values.image.pullSecrets }}{name: {{ quote . }}}, {{ end }}]
{{- end }}

{{/* All that the `restricted` Pod Security Standard asks of a container, and a read-only root. */}}
{{- define "berth.securityContext" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: {{ .Values.runAsUser | int64 }}
  runAsGroup: {{ .Values.runAsUser | int64 }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Where the default registry and runtime go. */}}
{{- define "berth.agentNamespace" -}}
{{ .Values.watchNamespace | default .Release.Namespace }}
{{- end }}
