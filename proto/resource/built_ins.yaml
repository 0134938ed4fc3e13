# The resources that exist until they are replaced, so that berth needs no configuration.
apiVersion: berth.dev/v1alpha1
kind: Workspace
metadata:
  name: default
---
apiVersion: berth.dev/v1alpha1
kind: SandboxClass
metadata:
  name: codegen
spec:
  env:
  - {name: HOME, value: /sandbox-cache}
  - {name: GOPATH, value: /sandbox-cache/go}
  - {name: GOCACHE, value: /sandbox-cache/go-build}
  - {name: GOMODCACHE, value: /sandbox-cache/go/pkg/mod}
  resources:
    # Local scratch counts as memory, and a volume gets at most half of it.
    limits: {cpu: "2", memory: 8Gi}
  filesystem:
    scratch:
    - {mountPath: /sandbox-cache, sizeLimit: 4Gi}
    - {mountPath: /tmp, sizeLimit: 2Gi}
---
apiVersion: berth.dev/v1alpha1
kind: SandboxClass
metadata:
  name: browser
spec:
  command: [berth-browser]
  args: [-addr, "127.0.0.1:8080"]
  resources:
    limits: {cpu: "2", memory: 4Gi}
  maxProcesses: 2048  # Threads count.
  filesystem:
    scratch:
    - {mountPath: /tmp, medium: Memory, sizeLimit: 1Gi}
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata:
  name: default
spec:
  sandboxes:
  - name: codegen
    class: {name: codegen}
    workspace: session
    maxInstances: 4
    handlers:
    - name: tools
      port: mcp
      mcpConfig:
        toolFilter:
          allowlist: [Read, Write, Edit, Glob, Grep, Bash, BashOutput, KillShell,
                      run_tests, run_lint, run_typecheck]
  - name: browser
    class: {name: browser}
    handlers:
    - {name: tools, port: mcp}
    connections:
    - role: site
      session: {path: /tmp/session.json}
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata:
  name: default
spec:
  sandbox: {}
