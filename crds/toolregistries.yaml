apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: toolregistries.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: ToolRegistry
    plural: toolregistries
    singular: toolregistry
    shortNames: [registry, registries]
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Sandboxes, type: string, jsonPath: '.spec.sandboxes[*].name'}
    - name: Valid
      type: string
      jsonPath: .status.conditions[?(@.type=="SandboxesValid")].status
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Sandboxes by name, and the tools in each.
        type: object
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: The sandboxes that a runtime may ask for.
            type: object
            default: {}
            properties:
              sandboxes:
                description: The sandboxes. The first is the default.
                type: array
                maxItems: 128
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, class]
                  properties:
                    name: &label
                      description: A name of a-z, 0-9 and inner hyphens.
                      type: string
                      maxLength: 63
                      pattern: '^[a-z0-9]+(-+[a-z0-9]+)*$'
                    class:
                      description: The class that it is made from.
                      type: object
                      required: [name]
                      properties:
                        name:
                          description: >-
                            The class's name: a-z, 0-9, and inner hyphens and dots.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]+((-+|\.)[a-z0-9]+)*$'
                        kind:
                          description: The class's kind.
                          type: string
                          default: SandboxClass
                          enum: [SandboxClass, ClusterSandboxClass]
                    targetPath:
                      description: The folder of the namespace's content that work is synced to.
                      type: string
                      default: results
                      maxLength: 255
                      x-kubernetes-validations: &contentPath
                      - rule: >-
                          !self.matches(r'(^|/)\.{0,2}(/|$)|[[:cntrl:]]')
                        message: >-
                          must be a relative path, without `.`, `..`, a doubled or final slash, or
                          control characters
                      - rule: >-
                          !self.matches(r'^(?i:sandboxes|sessions|\.berth)(/|$)')
                        message: may not lie in sandboxes, sessions or .berth, which are berth's own
                    allocation:
                      description: >-
                        Whether it is acquired at the first call, or as the session opens.
                      type: string
                      default: lazy
                      enum: [lazy, eager]
                    workspace:
                      description: >-
                        Whether each claim starts empty, or the claims of one session and handle
                        share a directory until it is released.
                      type: string
                      default: claim
                      enum: [claim, session]
                    maxInstances:
                      description: The most handles of this sandbox in one session.
                      type: integer
                      default: 1
                      minimum: 1
                      maximum: 1000000
                    handlers:
                      description: The MCP servers whose tools are offered to the model.
                      type: array
                      maxItems: 16
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: *label
                          type:
                            description: The protocol.
                            type: string
                            enum: [mcp]
                          port:
                            <<: *label
                            description: The name of a port of the class, such as mcp.
                            default: mcp
                          mcpConfig:
                            description: How to speak to the server.
                            type: object
                            default: {}
                            properties:
                              transport:
                                description: Streamable HTTP on /mcp, or HTTP+SSE on /sse.
                                type: string
                                default: streamable-http
                                enum: [streamable-http, sse]
                              toolFilter:
                                description: Which tools are offered. It is no security boundary.
                                type: object
                                properties:
                                  allowlist:
                                    description: Exact names. Unless it is empty, it decides alone.
                                    type: array
                                    items: {type: string, minLength: 1}
                                  blocklist:
                                    description: Exact names to leave out, if there is no allowlist.
                                    type: array
                                    items: {type: string, minLength: 1}
                    mountRoles:
                      description: Directories of the content that a person may have mounted.
                      type: array
                      maxItems: 16
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, path]
                        properties:
                          name: *label
                          path:
                            description: >-
                              The directory, with parameters in braces: projects/{project}.
                            type: string
                            maxLength: 255
                            x-kubernetes-validations: *contentPath
                          minRole:
                            description: The least role in the Workspace that the person needs.
                            type: string
                            default: editor
                            enum: [viewer, editor, owner]
                    connections:
                      description: The roles that a runtime may bind Connections to.
                      type: array
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [role]
                      items:
                        type: object
                        required: [role]
                        properties:
                          role: *label
                          session:
                            description: Asks for the Connection's browser session.
                            type: object
                            required: [path]
                            properties:
                              path:
                                description: The absolute path where the sandbox finds it.
                                type: string
                                maxLength: 255
                                pattern: '^/.'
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
                  `SandboxesValid`, which is False while a class or a port is missing.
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
