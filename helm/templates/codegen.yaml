{{- if .Values.sandbox.codegenClass.enabled }}
{{- $spec := omit .Values.sandbox.codegenClass "enabled" }}
{{- $_ := set $spec "image" ($spec.image | default (include "berth.image" (list . "codegen"))) -}}
apiVersion: berth.dev/v1alpha1
kind: ClusterSandboxClass
metadata:
  name: codegen
  labels: {{- include "berth.labels" . | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata:
  name: default
  namespace: {{ include "berth.agentNamespace" . | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  sandboxes:
  - name: codegen
    class: {name: codegen, kind: ClusterSandboxClass}
    maxInstances: 4
    handlers:
    - name: tools
      port: mcp
      mcpConfig:
        toolFilter:
          allowlist: {{ toJson .Values.sandbox.allowedTools }}
{{- end }}
