{{- $name := include "berth.name" . }}
{{- $image := include "berth.image" (list . "operator") }}
{{- $scheme := include "berth.scheme" . | upper -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.selector" . | nindent 4 }}
    {{- include "berth.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "berth.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "berth.selector" . | nindent 12 }}
      # Opens a new volume to the operator. Once its root is right, users' files are left alone.
      securityContext:
        fsGroup: {{ .Values.runAsUser | int64 }}
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: operator
        image: {{ $image }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - operator
        - --listen=:8080
        - --link-port=7443
        - --content=/content
        - --agent-name={{ .Values.agent.name }}
        - --proxy-image={{ $image }}
        - --proxy-link={{ include "berth.serviceAddress" . }}:7443
        {{- with .Values.watchNamespace }}
        - --watch-namespace={{ . }}
        {{- end }}
        {{- if .Values.api.tlsSecret }}
        - --tls-cert=/tls/tls.crt
        - --tls-key=/tls/tls.key
        {{- end }}
        {{- with .Values.jwks }}
        - {{ print "--jwks=" . | quote }}
        {{- end }}
        {{- range .Values.allowPrivate }}
        - {{ print "--allow-private=" . | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - {name: BERTH_STATE, value: /state/berth}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        ports:
        - {name: api, containerPort: 8080}
        - {name: link, containerPort: 7443}
        startupProbe:
          httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 600
        readinessProbe:
          httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
          periodSeconds: 10
          timeoutSeconds: 5
        lifecycle:
          # It serves on while the nodes learn that it has left the Service.
          preStop: {sleep: {seconds: 3}}
        terminationMessagePolicy: FallbackToLogsOnError
        resources: {{ toJson .Values.resources }}
        {{- include "berth.securityContext" . | nindent 8 }}
        volumeMounts:
        - {name: content, mountPath: /content}
        - {name: state, mountPath: /state}
        {{- if .Values.api.tlsSecret }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- range .Values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
      volumes:
      - name: content
        persistentVolumeClaim: {claimName: {{ include "berth.contentClaim" . | quote }}}
      - name: state
        emptyDir: {medium: Memory, sizeLimit: 16Mi}
      {{- with .Values.api.tlsSecret }}
      - name: tls
        secret: {secretName: {{ quote . }}}
      {{- end }}
      {{- range .Values.extraVolumes }}
      - {{ toJson . }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.selector" . | nindent 4 }}
    {{- include "berth.labels" . | nindent 4 }}
spec:
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports:
  - {name: api, port: {{ .Values.api.port }}, targetPort: api}
  - {name: link, port: 7443, targetPort: link}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
{{- end }}
