# A sandbox that runs a server of your choice, in a namespace and a workspace of its own.
apiVersion: berth.dev/v1alpha1
kind: Workspace
metadata:
  name: previews
---
apiVersion: berth.dev/v1alpha1
kind: ClusterSandboxClass
metadata:
  name: static-site
spec:
  command: [python3, -m, http.server]
  args: [--bind, 127.0.0.1, "8000"]
  ports:
  - {name: http, port: 8000}
  resources:
    limits: {cpu: 1, memory: 256Mi}
  startupTimeout: 30s
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata:
  name: default
  namespace: web
spec:
  sandboxes:
  - name: site
    class: {name: static-site, kind: ClusterSandboxClass}
    targetPath: sites
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata:
  name: default
  namespace: web
spec:
  workspaceRef: {name: previews}
  sandbox: {}
