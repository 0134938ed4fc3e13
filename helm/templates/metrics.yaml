{{- if .Values.metrics.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "berth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "berth.labels" . | fromYaml) .Values.metrics.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  endpoints:
  - port: api
    path: /metrics
    scheme: {{ include "berth.scheme" . }}
    interval: {{ .Values.metrics.serviceMonitor.interval | quote }}
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    {{- with .Values.api.tlsSecret }}
    tlsConfig:
      serverName: {{ include "berth.host" $ }}
      ca:
        secret: {name: {{ quote . }}, key: ca.crt}
    {{- end }}
{{- end }}
