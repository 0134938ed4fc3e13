{{- if not .Values.content.existingClaim -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "berth.contentClaim" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [{{ .Values.content.accessMode }}]
  resources:
    requests: {storage: {{ .Values.content.size }}}
  {{- with .Values.content.storageClassName }}
  storageClassName: {{ quote . }}
  {{- else }}
  {{- if .Values.content.volumeName }}
  storageClassName: ""
  {{- end }}
  {{- end }}
  {{- with .Values.content.volumeName }}
  volumeName: {{ quote . }}
  {{- end }}
---
{{- end }}
apiVersion: berth.dev/v1alpha1
kind: Workspace
metadata:
  name: default
  labels: {{- include "berth.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  contentClaimName: {{ include "berth.contentClaim" . | quote }}
