{{- if .Values.agent.defaultRuntime.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "berth.name" . }}-agent
  namespace: {{ include "berth.agentNamespace" . | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
{{ include "berth.pullSecrets" . }}
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata:
  name: default
  namespace: {{ include "berth.agentNamespace" . | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
  # Deleting a runtime would end its claims with no sync-back.
  annotations: {helm.sh/resource-policy: keep}
spec:
  serviceAccountName: {{ include "berth.name" . }}-agent
  sandbox: {{ toJson .Values.agent.defaultRuntime.sandbox }}
{{- end }}
