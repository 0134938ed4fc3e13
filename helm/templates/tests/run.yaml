{{- if and .Values.agent.defaultRuntime.enabled .Values.sandbox.codegenClass.enabled }}
{{- $local := eq (include "berth.agentNamespace" .) .Release.Namespace }}
{{- $trusts := and $local .Values.api.tlsSecret }}
{{- $byAddress := and $local (not .Values.api.tlsSecret) -}}
# For `helm test`: an agent that runs one command in a sandbox.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "berth.name" . }}-test
  namespace: {{ include "berth.agentNamespace" . | quote }}
  labels:
    app.kubernetes.io/name: {{ .Values.agent.name | quote }}
    app.kubernetes.io/instance: default
  annotations: {helm.sh/hook: test}
spec:
  serviceAccountName: {{ include "berth.name" . }}-agent
  restartPolicy: Never
  containers:
  - name: agent
    image: {{ include "berth.image" (list . "operator") }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    args: [run, --, sh, -c, echo berth works]
    env:
    - name: BERTH_URL
      {{- if $byAddress }}
      value: http://{{ include "berth.serviceAddress" . }}:{{ .Values.api.port }}
      {{- else }}
      value: {{ include "berth.url" . }}
      {{- end }}
    - {name: BERTH_TOKEN_FILE, value: /var/run/secrets/kubernetes.io/serviceaccount/token}
    {{- if $trusts }}
    - {name: BERTH_CA_FILE, value: /ca/ca.crt}
    volumeMounts:
    - {name: ca, mountPath: /ca, readOnly: true}
    {{- end }}
    {{- include "berth.securityContext" . | nindent 4 }}
  {{- if $trusts }}
  volumes:
  - name: ca
    secret:
      secretName: {{ .Values.api.tlsSecret | quote }}
      items: [{key: ca.crt, path: ca.crt}]
  {{- end }}
{{- end }}
