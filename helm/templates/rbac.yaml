{{- $name := include "berth.name" . }}
{{- $labels := include "berth.labels" . | nindent 4 }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
{{ include "berth.pullSecrets" . }}
---
# What lies in no namespace, and the Services that a class may open, which lie in any.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-cluster
  labels: {{- $labels }}
rules:
- apiGroups: [berth.dev]
  resources: [workspaces, clustersandboxclasses]
  verbs: [get, list, watch]
- apiGroups: [berth.dev]
  resources: [workspaces]
  verbs: [create]
- apiGroups: [berth.dev]
  resources: [workspaces/status, clustersandboxclasses/status]
  verbs: [update, patch]
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-cluster
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-cluster}
subjects: {{ toJson $subjects }}
---
# In the namespaces that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-sandboxes
  labels: {{- $labels }}
rules:
- apiGroups: [berth.dev]
  resources: [agentruntimes, connections, hosts, sandboxclaims, sandboxclasses, toolpolicies,
              toolregistries]
  verbs: [get, list, watch]
- apiGroups: [berth.dev]
  resources: [agentruntimes/status, connections/status, sandboxclaims/status,
              sandboxclasses/status, toolpolicies/status, toolregistries/status]
  verbs: [update, patch]
- apiGroups: [berth.dev]
  resources: [sandboxclaims]
  verbs: [create, patch, delete]
# Some clusters ask this of whoever makes an object that a claim owns.
- apiGroups: [berth.dev]
  resources: [sandboxclaims/finalizers]
  verbs: [update]
- apiGroups: [apps]
  resources: [deployments]
  verbs: &manage [get, list, watch, create, update, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: *manage
- apiGroups: [""]
  resources: [services]
  verbs: *manage
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, delete]
# To say why a sandbox failed.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
# It reads those that Connections name, and makes one for each proxy pod.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .Values.watchNamespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ $name }}-sandboxes
  {{- with .Values.watchNamespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-sandboxes}
subjects: {{ toJson $subjects }}
---
# In its own namespace: the election, and the keys that its replicas share.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-replicas
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-replicas
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-replicas}
subjects: {{ toJson $subjects }}
