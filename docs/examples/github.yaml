# An agent that can read one organisation's repositories, with a token that it never holds:
#   berth apply -f docs/examples/github.yaml
#   berth run --runtime reader -- git clone https://github.com/acme/app
apiVersion: berth.dev/v1alpha1
kind: Connection
metadata: {name: github}
spec:
  hosts: [github.com]
  rules:
  - {methods: [GET], path: "/acme/*/info/refs"}
  - {methods: [POST], path: "/acme/*/git-upload-pack"}
  credential:
    scheme: basic
    source: {file: github-token}    # Beside this file. In a cluster: secretRef: {name, key}
---
apiVersion: berth.dev/v1alpha1
kind: ToolRegistry
metadata: {name: reader}
spec:
  sandboxes:
  - name: codegen
    class: {name: codegen}
    handlers: [{name: tools}]
    connections: [{role: git}]
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata: {name: reader}
spec:
  toolRegistryRef: {name: reader}
  sandbox:
    connections:
    - {sandbox: codegen, role: git, connectionRef: {name: github}}
