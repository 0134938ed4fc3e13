image:
  # The images are REGISTRY/berth-{operator,codegen,browser}:TAG, from tools/images.
  registry: localhost
  # Left empty, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

replicas: 2

# Serves this namespace alone, and takes no rights in others. Left empty, it serves them all.
watchNamespace: ""

# The URL of the JWKS of a dashboard whose users may be granted mounts.
jwks: ""

# Private networks that Connections may lead to, such as 10.20.0.0/16.
allowPrivate: []

# More flags of `berth operator`, such as --upstream-proxy=URL.
extraArgs: []

content:
  # The volume that holds all work. The operator and every sandbox mount it.
  # To bring your own, name a PersistentVolumeClaim in the release's namespace.
  existingClaim: ""
  # Left empty, the cluster's default class.
  storageClassName: ""
  # ReadWriteOnce will do on a cluster of one node.
  accessMode: ReadWriteMany
  size: 100Gi
  # Binds the claim to this PersistentVolume.
  volumeName: ""

sandbox:
  # The ClusterSandboxClass `codegen`, and the ToolRegistry `default` that offers it.
  # All but `enabled` is the class's spec: see `kubectl explain clustersandboxclass.spec`.
  codegenClass:
    enabled: true
    # Left empty, REGISTRY/berth-codegen:TAG. Any image with a `sh` will do.
    image: ""
    env:
    - {name: HOME, value: /sandbox-cache}
    - {name: GOPATH, value: /sandbox-cache/go}
    - {name: GOCACHE, value: /sandbox-cache/go-build}
    - {name: GOMODCACHE, value: /sandbox-cache/go/pkg/mod}
    resources:
      limits: {cpu: "2", memory: 2Gi}
    filesystem:
      readOnlyRoot: false
      scratch:
      - {mountPath: /sandbox-cache, sizeLimit: 4Gi}
      - {mountPath: /tmp, sizeLimit: 2Gi}
  # The tools that the registry offers to the model from `codegen`.
  allowedTools: [Read, Write, Edit, Glob, Grep, Bash, BashOutput, KillShell,
                 run_tests, run_lint, run_typecheck]
  # The same for the class `browser`, which the registry offers after `codegen`.
  browserClass:
    enabled: true
    # Left empty, REGISTRY/berth-browser:TAG.
    image: ""
    command: [berth-browser]
    # Add -allow-screenshots to permit them while signed in.
    args: []
    resources:
      limits: {cpu: "2", memory: 4Gi}
    filesystem:
      scratch:
      - {mountPath: /tmp, medium: Memory, sizeLimit: 1Gi}
      - {mountPath: /dev/shm, medium: Memory, sizeLimit: 1Gi}

agent:
  # Sandboxes admit pods whose label app.kubernetes.io/name has this value.
  name: omnia-agent
  # The AgentRuntime `default` in the release's namespace, and the ServiceAccount that it runs as.
  defaultRuntime:
    enabled: true
    # Its spec.sandbox: see `kubectl explain agentruntime.spec.sandbox`.
    sandbox: {}

api:
  port: 8080
  # A Secret with tls.crt, tls.key and ca.crt for berth.NAMESPACE.svc, as cert-manager makes.
  # It is read when a replica starts. Left empty, the API is plain HTTP.
  tlsSecret: ""

metrics:
  # Needs the Prometheus operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}

crds:
  # Helm never upgrades CRDs, so the chart refuses to go on while the cluster's differ from its own.
  check: true

# The operator's pods. Sandboxes run as the same user, who must be able to write the volume.
runAsUser: 65532
resources:
  requests: {cpu: 100m, memory: 64Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
# For files that extraArgs names.
extraVolumes: []
extraVolumeMounts: []
