apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentruntimes.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: AgentRuntime
    plural: agentruntimes
    singular: agentruntime
    shortNames: [runtime, runtimes]
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Registry, type: string, jsonPath: .spec.toolRegistryRef.name}
    - {name: Workspace, type: string, jsonPath: .spec.workspaceRef.name}
    - {name: Max-Concurrent, type: integer, jsonPath: .spec.sandbox.maxConcurrent}
    - {name: Idle-Timeout, type: string, jsonPath: .spec.sandbox.idleTimeout}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: An agent, and its share of sandboxes.
        type: object
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: What the agent may ask for.
            type: object
            default: {}
            properties:
              toolRegistryRef:
                description: The ToolRegistry, in this namespace, that declares its sandboxes.
                type: object
                default: {name: default}
                required: [name]
                properties:
                  name: &name
                    description: A name of a-z, 0-9, and inner hyphens and dots.
                    type: string
                    maxLength: 253
                    pattern: '^[a-z0-9]+((-+|\.)[a-z0-9]+)*$'
              workspaceRef:
                description: The Workspace that holds its work.
                type: object
                default: {name: default}
                required: [name]
                properties:
                  name: *name
              serviceAccountName:
                <<: *name
                description: The name of the ServiceAccount that the agent runs as in a cluster.
              sandbox:
                description: Its limits. Left out, this runtime may hold no sandbox.
                type: object
                properties:
                  maxConcurrent:
                    description: The most sandboxes at one time. Further claims queue.
                    type: integer
                    default: 64
                    minimum: 1
                    maximum: 1000000
                  maxPerSession:
                    description: The most handles in one session. Further ones are refused.
                    type: integer
                    default: 4
                    minimum: 1
                    maximum: 1000000
                  idleTimeout:
                    description: How long a claim lasts after its last use, such as 90s, 30m or 24h.
                    type: string
                    default: 30m
                    maxLength: 32
                    pattern: '^([0-9]*\.?[0-9]+(ms|s|m|h))+$'
                    x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                      message: must be from 1s to 87600h
                  connections:
                    description: Binds Connections to the roles that sandboxes declare.
                    type: array
                    maxItems: 256
                    items:
                      type: object
                      required: [sandbox, role, connectionRef]
                      properties:
                        sandbox:
                          description: The name of a sandbox in the registry.
                          type: string
                          maxLength: 63
                          pattern: &label '^[a-z0-9]+(-+[a-z0-9]+)*$'
                        role:
                          description: The name of one of that sandbox's roles.
                          type: string
                          maxLength: 63
                          pattern: *label
                        connectionRef:
                          description: The Connection, in this namespace.
                          type: object
                          required: [name]
                          properties:
                            name: *name
          status:
            description: What berth observes. Users do not write it.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              conditions:
                description: >-
                  `Ready`, which is False while its acquires are refused; and `ConnectionsValid`,
                  which is False while one of its bindings opens nothing.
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
