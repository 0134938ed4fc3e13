{{- /* Named by its content: an upgrade leaves it as it is, and so as old as it is. */}}
{{- $spec := .Files.Get "files/claims-policy.yaml" | replace "OPERATOR" (include "berth.operatorUser" .) | fromYaml }}
{{- $name := print "berth-claims-" (toJson $spec | sha256sum | trunc 10) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
