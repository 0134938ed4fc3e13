apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxclaims.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: SandboxClaim
    plural: sandboxclaims
    singular: sandboxclaim
    shortNames: [claim, claims]
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Runtime, type: string, jsonPath: .spec.runtimeRef.name}
    - {name: Session, type: string, jsonPath: .spec.session}
    - {name: Handle, type: string, jsonPath: .spec.handle}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Reason, type: string, jsonPath: .status.reason}
    - {name: Class, type: string, jsonPath: .spec.class.name, priority: 1}
    - {name: Last-Used, type: date, jsonPath: .status.lastUsedAt, priority: 1}
    - {name: Directory, type: string, jsonPath: .status.directory, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: One session's hold on one sandbox. berth writes it.
        type: object
        required: [spec]
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: What was asked for, and what the registry said at the time.
            type: object
            required: [runtimeRef, session, handle]
            properties:
              runtimeRef:
                description: The AgentRuntime that holds the claim.
                type: object
                required: [name]
                properties:
                  name: &name {description: Its name., type: string, maxLength: 253}
              session:
                description: The conversation's id.
                type: string
                minLength: 1
                maxLength: 256
              handle:
                description: SANDBOX/INSTANCE, such as codegen/default.
                type: string
              class:
                description: The class of its sandbox.
                type: object
                required: [name]
                properties:
                  name: *name
                  kind:
                    description: Its kind.
                    type: string
                    default: SandboxClass
                    enum: [SandboxClass, ClusterSandboxClass]
              targetPath:
                description: The folder of the namespace's content that its work is synced to.
                type: string
              workspaceRef:
                description: The Workspace that holds its work.
                type: object
                required: [name]
                properties:
                  name: *name
              workspace:
                description: Whether its directory is its own, or its session's.
                type: string
                default: claim
                enum: [claim, session]
              arrival:
                description: Rises with each claim of a runtime. The queue is in this order.
                type: integer
                format: int64
              priority:
                description: >-
                  Set by a program that embeds berth. A higher one goes ahead in the queue,
                  whatever its arrival. A cluster ignores it.
                type: integer
                format: int32
              attempt:
                description: 0, or one more than that of the claim that it replaces.
                type: integer
                format: int64
                minimum: 0
              replaces:
                description: The Failed claim whose place it took.
                type: string
              mount:
                description: The directory of the content that it was granted.
                type: object
                required: [role, directory]
                properties:
                  role: {description: The registry's mount role., type: string}
                  params:
                    description: What the role's path was filled in with.
                    type: object
                    additionalProperties: {type: string}
                  directory:
                    description: Where that led, relative to the Workspace's content.
                    type: string
              connections:
                description: The Connections that it was granted.
                type: array
                items:
                  type: object
                  required: [role, connectionRef]
                  properties:
                    role: {description: The registry's connection role., type: string}
                    connectionRef:
                      description: The Connection, in this namespace.
                      type: object
                      required: [name]
                      properties:
                        name: *name
              overrides:
                description: The flags that the socket's owner gave.
                type: object
                properties:
                  launcher: {description: The launcher to use., type: string}
                  env:
                    description: More of the environment, as NAME=VALUE.
                    type: array
                    items: {type: string}
                  dir: {description: A directory that is mounted as the workspace., type: string}
                  from: {description: A directory that the workspace is copied from., type: string}
                  repo: {description: A repository that a remote host clones., type: string}
                  ro:
                    description: Paths that are shown read-only.
                    type: array
                    items: {type: string}
                  writableGit:
                    description: Whether .git/config and .git/hooks under dir may be written.
                    type: boolean
                  allow:
                    description: Hosts that it may reach.
                    type: array
                    items: {type: string}
                  secrets:
                    description: Hosts that get a credential, whose value is never recorded.
                    type: array
                    items:
                      type: object
                      required: [host]
                      properties:
                        host: {description: Where it is sent., type: string}
                        scheme: {description: bearer or basic., type: string}
                        username: {description: For basic., type: string}
                        placeholderEnv: {description: The variable of its placeholder., type: string}
          status:
            description: What berth observes. Users do not write it.
            type: object
            properties:
              phase:
                description: Where it is in its life. Bound means that every port answers.
                type: string
                enum: [Queued, Provisioning, Bound, Failed, Reaping]
              reason:
                description: Why it is Failed or Reaping, or starts again, as one word.
                type: string
              message:
                description: The same as a sentence.
                type: string
              since:
                description: When it entered this phase.
                type: string
                format: date-time
              addresses:
                description: Where its ports answer.
                type: array
                items:
                  type: object
                  required: [name, address]
                  properties:
                    name: {description: The name of the class's port., type: string}
                    address: {description: "unix:PATH, IP:PORT or a URL.", type: string}
              directory:
                description: Its working directory, relative to the content root.
                type: string
              sandbox:
                description: The name of the warm sandbox that it adopted, if it did.
                type: string
              previousWork:
                description: Where this handle's earlier files went, relative to the content root.
                type: string
              revision:
                description: The revision of the class and registry entry that it last tried.
                type: string
              lastUsedAt:
                description: A recent use. It is written at most once per half idleTimeout.
                type: string
                format: date-time
              usedUntil:
                description: No use that was acknowledged is later than this.
                type: string
                format: date-time
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              conditions:
                description: Notes on its limits and its sync-back.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {description: What the condition is about., type: string}
                    status: {description: If it holds., type: string, enum: ["True", "False"]}
                    reason: {description: The cause as one word., type: string}
                    message: {description: The cause as a sentence., type: string}
                    lastTransitionTime:
                      description: When its status last changed.
                      type: string
                      format: date-time
