# Both `berth apply` and the API server refuse each of these, with the words of its comment.
# The test adds the apiVersion, and a name where there is no metadata.
--- # maxConcurent
kind: AgentRuntime
spec: {sandbox: {maxConcurent: 1}}
--- # sepc
kind: AgentRuntime
sepc: {}
--- # maxConcurrent
kind: AgentRuntime
spec: {sandbox: {maxConcurrent: "1"}}
--- # from 1s
kind: AgentRuntime
spec: {sandbox: {idleTimeout: 999ms}}
--- # idleTimeout
kind: AgentRuntime
spec: {sandbox: {idleTimeout: 1d}}
--- # connectionRef
kind: AgentRuntime
spec: {sandbox: {connections: [{sandbox: a, role: b}]}}
--- # metadata.name
kind: AgentRuntime
metadata: {name: Not_A_Name}
--- # metadata.labels
kind: AgentRuntime
metadata: {name: label-value, labels: {a: not a label}}
--- # metadata.labels
kind: AgentRuntime
metadata: {name: label-key, labels: {not a key: a}}
--- # metadata.annotations
kind: AgentRuntime
metadata: {name: annotation-key, annotations: {a/b/c: a}}
--- # spec
kind: SandboxClass
--- # set limits.cpu and limits.memory
kind: SandboxClass
spec: {resources: {limits: {cpu: 1}}}
--- # set limits.cpu and limits.memory
kind: ClusterSandboxClass
spec: {}
--- # from 64Ki
kind: SandboxClass
spec: {resources: {limits: {cpu: 1, memory: 512m}}}
--- # cpu
kind: SandboxClass
spec: {resources: {limits: {cpu: 0.5, memory: 1Gi}}}
--- # needs a command
kind: SandboxClass
spec: {trusted: true, args: [a]}
--- # value
kind: SandboxClass
spec: {trusted: true, env: [{name: A, value: no}]}
--- # env
kind: SandboxClass
spec: {trusted: true, env: [{name: A}, {name: A}]}
--- # the same number
kind: SandboxClass
spec: {trusted: true, ports: [{name: a, port: 1}, {name: b, port: 1}]}
--- # may not lie in the workspace
kind: SandboxClass
spec: {trusted: true, filesystem: {scratch: [{mountPath: /workspace/cache}]}}
--- # may not lie in another
kind: SandboxClass
spec: {trusted: true, filesystem: {scratch: [{mountPath: /a}, {mountPath: /a/b}]}}
--- # system directory
kind: SandboxClass
spec: {trusted: true, filesystem: {workspace: {mountPath: /usr}}}
--- # securityContext
kind: SandboxClass
spec: {trusted: true, securityContext: {privileged: true}}
--- # relative path
kind: ToolRegistry
spec: {sandboxes: [{name: a, class: {name: a}, targetPath: a/../../b}]}
--- # berth's own
kind: ToolRegistry
spec: {sandboxes: [{name: a, class: {name: a}, mountRoles: [{name: a, path: Sandboxes/x}]}]}
--- # sandboxes
kind: ToolRegistry
spec: {sandboxes: [{name: a, class: {name: a}}, {name: a, class: {name: b}}]}
--- # allocation
kind: ToolRegistry
spec: {sandboxes: [{name: a, class: {name: a}, allocation: Lazy}]}
--- # contentClaimName
kind: Workspace
spec: {contentClaimName: a/b}
--- # hosts
kind: Connection
spec: {hosts: [github.com/acme]}
--- # exactly one of env
kind: Connection
spec: {hosts: [a.example], credential: {source: {env: A, file: /a}}}
--- # selector
kind: ToolPolicy
spec: {mode: audit}
--- # exactly one of
kind: ToolPolicy
spec: {selector: {registry: a}, headerInjection: [{header: X-A}]}
