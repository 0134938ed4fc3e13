# Both `berth apply` and the API server take these. Together they set every field of every kind.
apiVersion: berth.dev/v1alpha1
kind: SandboxClass
metadata:
  name: every.field
  labels: {example.test/tier: a_b}
  annotations: {note: any text at all}
spec:
  image: registry.example/tools:1
  rootfs: /srv/root
  command: [my-server]
  args: [--fast]
  env: [{name: A, value: b}]
  ports: [{name: mcp, port: 8080}]
  resources:
    limits: {cpu: 500m, memory: 2Gi}
  maxProcesses: 10
  trusted: false
  runtimeClassName: gvisor
  launcher: bwrap
  provider: {template: t, nested: {any: [1, thing]}}
  filesystem:
    readOnlyRoot: false
    workspace: {mountPath: /work, sizeLimit: 1G}
    scratch: [{mountPath: /tmp, sizeLimit: 1Gi, medium: Memory}]
  egress:
    dns: true
    allowedServices: [{name: mirror, namespace: tools}]
  startupTimeout: 1m30s
  warm: 1
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata: {name: every-field}
spec:
  sandboxes:
  - name: codegen
    class: {name: codegen, kind: ClusterSandboxClass}
    targetPath: out/put
    allocation: eager
    workspace: session
    maxInstances: 2
    handlers:
    - name: tools
      type: mcp
      port: mcp
      mcpConfig:
        transport: sse
        toolFilter: {allowlist: [Bash], blocklist: [Read]}
    mountRoles: [{name: project, path: "projects/{project}", minRole: viewer}]
    connections: [{role: site, session: {path: /tmp/session.json}}]
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata: {name: every-field}
spec:
  toolRegistryRef: {name: r}
  workspaceRef: {name: w}
  serviceAccountName: coder
  sandbox:
    maxConcurrent: 1
    maxPerSession: 1
    idleTimeout: 1s
    connections: [{sandbox: codegen, role: git, connectionRef: {name: github}}]
---
apiVersion: berth.dev/v1alpha1
kind: Workspace
metadata: {name: every-field}
spec: {contentClaimName: content, runtimeServiceAccountName: shared}
---
apiVersion: berth.dev/v1alpha1
kind: Connection
metadata: {name: most-fields}
spec:
  hosts: [github.com, "*.githubusercontent.com", "git.example:8443"]
  rules: [{methods: [GET, POST], path: /acme/**}]
  credential:
    scheme: basic
    username: u
    placeholderEnv: GH_TOKEN
    source: {secretRef: {name: github, key: token}}
  browserSession:
    source: {secretRef: {name: site, key: state.json}}
    signedOutURLs: ["https://example.com/login*"]
---
apiVersion: berth.dev/v1alpha1
kind: Connection
metadata: {name: from-env}
spec:
  hosts: [a.example]
  credential: {scheme: header, header: X-Api-Key, source: {env: KEY}}
  browserSession: {source: {env: STATE}}
---
apiVersion: berth.dev/v1alpha1
kind: Connection
metadata: {name: from-file}
spec:
  hosts: [a.example]
  credential: {source: {file: /run/key}}
  browserSession: {source: {file: /run/state.json}}
---
apiVersion: berth.dev/v1alpha1
kind: Connection
metadata: {name: from-command}
spec:
  hosts: [a.example]
  credential: {source: {command: gh auth token}}
  browserSession: {source: {command: cat state.json}}
---
apiVersion: berth.dev/v1alpha1
kind: ToolPolicy
metadata: {name: every-field}
spec:
  selector: {registry: default, tools: [Bash]}
  mode: audit
  onFailure: allow
  requiredClaims: [{claim: Team, message: join a team}]
  rules: [{name: no-rm, description: d, deny: {cel: 'body.command.startsWith("rm")', message: m}}]
  producers: [{name: command, cel: body.command}]
  cedar: permit(principal, action, resource);
  headerInjection: [{header: X-A, value: a}]
---
apiVersion: berth.dev/v1alpha1
kind: ToolPolicy
metadata: {name: computed-header}
spec:
  selector: {registry: default}
  headerInjection: [{header: X-A, cel: identity.subject}]
---
# What is left out gets the same defaults.
apiVersion: berth.dev/v1alpha1
kind: ClusterSandboxClass
metadata: {name: least}
spec: {trusted: true}
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata: {name: no-spec}
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata: {name: least}
spec:
  sandboxes: [{name: a, class: {name: a}, handlers: [{name: a}], mountRoles: [{name: a, path: a}]}]
---
---
# YAML as people write it.
apiVersion: berth.dev/v1alpha1
kind: SandboxClass
metadata:
  name: spellings
  creationTimestamp: null
spec:
  trusted: yes
  maxProcesses: 0x10
  warm: 010
  image:
  env:
  - &first {name: A, value: "1"}
  - {<<: *first, name: B}
  - name: C
    value: >-
      folded
      text
  - {name: D, value: 2001-01-01}
  resources:
    limits: {cpu: 2, memory: 1e9}
status: {revision: ignored}
---
apiVersion: v1
kind: List
items:
- {"apiVersion": "berth.dev/v1alpha1", "kind": "Workspace", "metadata": {"name": "listed"}}
