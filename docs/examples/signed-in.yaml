# A browser that is signed in to one site, and reaches no other.
apiVersion: berth.dev/v1alpha1
kind: Connection
metadata:
  name: app
spec:
  hosts: [app.example, "*.app.example"]
  browserSession:
    source: {file: state.json}
    signedOutURLs: ["https://app.example/login*"]
---
apiVersion: berth.dev/v1alpha1
kind: AgentRuntime
metadata:
  name: default
spec:
  sandbox:
    connections:
    - {sandbox: browser, role: site, connectionRef: {name: app}}
