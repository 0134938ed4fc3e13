{{- $sandbox := .Values.sandbox }}
{{- range $name, $class := dict "codegen" $sandbox.codegenClass "browser" $sandbox.browserClass }}
{{- if $class.enabled }}
{{- $spec := omit $class "enabled" }}
{{- $_ := set $spec "image" ($spec.image | default (include "berth.image" (list $ $name))) }}
---
apiVersion: berth.dev/v1alpha1
kind: ClusterSandboxClass
metadata:
  name: {{ $name }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- if or $sandbox.codegenClass.enabled $sandbox.browserClass.enabled }}
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata:
  name: default
  namespace: {{ include "berth.agentNamespace" . | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  sandboxes:
  {{- if $sandbox.codegenClass.enabled }}
  - name: codegen
    class: {name: codegen, kind: ClusterSandboxClass}
    maxInstances: 4
    handlers:
    - name: tools
      port: mcp
      mcpConfig:
        toolFilter:
          allowlist: {{ toJson $sandbox.allowedTools }}
  {{- end }}
  {{- if $sandbox.browserClass.enabled }}
  - name: browser
    class: {name: browser, kind: ClusterSandboxClass}
    handlers:
    - {name: tools, port: mcp}
    connections:
    - role: site
      session: {path: /tmp/session.json}
  {{- end }}
{{- end }}
