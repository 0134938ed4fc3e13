# An agent with its own limits, and two sandboxes to choose from.
apiVersion: berth.dev/v1alpha1
kind: SandboxClass
metadata:
  name: small
spec:
  resources:
    limits: {cpu: 500m, memory: 512Mi}
  maxProcesses: 128
  env:
  - {name: HOME, value: /tmp}
  filesystem:
    workspace: {sizeLimit: 1Gi}
    scratch:
    - {mountPath: /tmp, medium: Memory, sizeLimit: 128Mi}
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata:
  name: team
spec:
  sandboxes:
  - name: build
    class: {name: codegen}
    workspace: session
    targetPath: results/builds
    handlers:
    - {name: tools, port: mcp}
  - name: review
    class: {name: small}
    maxInstances: 2
    handlers:
    - name: reading
      port: mcp
      mcpConfig:
        toolFilter:
          allowlist: [Read, Glob, Grep]
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata:
  name: coder
spec:
  toolRegistryRef: {name: team}
  sandbox:
    maxConcurrent: 8
    idleTimeout: 10m
