apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: toolpolicies.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: ToolPolicy
    plural: toolpolicies
    singular: toolpolicy
    shortNames: [policy, policies]
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Registry, type: string, jsonPath: .spec.selector.registry}
    - {name: Mode, type: string, jsonPath: .spec.mode}
    - name: Compiled
      type: string
      jsonPath: .status.conditions[?(@.type=="Compiled")].status
    - name: Warning
      type: string
      jsonPath: .status.conditions[?(@.type=="Warning")].reason
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Which calls to a registry's tools may go ahead.
        type: object
        required: [spec]
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: >-
              A call that is selected must pass requiredClaims, rules and cedar, in that order.
            type: object
            required: [selector]
            properties:
              selector:
                description: The calls that it judges, among those of its own namespace.
                type: object
                required: [registry]
                properties:
                  registry:
                    description: The name of a ToolRegistry.
                    type: string
                    minLength: 1
                    maxLength: 253
                  tools:
                    description: The exact names of tools. With none, it selects them all.
                    type: array
                    maxItems: 1024
                    items: {type: string, minLength: 1, maxLength: 256}
              mode:
                description: With `audit`, a call that it would deny is recorded and goes ahead.
                type: string
                default: enforce
                enum: [enforce, audit]
              onFailure:
                description: What an error in a rule, a producer or a Cedar policy does to the call.
                type: string
                default: deny
                enum: [deny, allow]
              requiredClaims:
                description: The claims that the caller must have.
                type: array
                maxItems: 128
                items:
                  type: object
                  required: [claim, message]
                  properties:
                    claim: &name
                      description: What follows X-Omnia-Claim- in its header's name.
                      type: string
                      minLength: 1
                      maxLength: 253
                    message: &message
                      description: What the model is told of the denial.
                      type: string
                      minLength: 1
                      maxLength: 4096
              rules:
                description: Tried in order. The first that is true denies the call.
                type: array
                maxItems: 1024
                items:
                  type: object
                  required: [name, deny]
                  properties:
                    name:
                      <<: *name
                      description: What a denial is reported under.
                    description: {description: A note for people., type: string, maxLength: 4096}
                    deny:
                      description: When to deny, and what to say.
                      type: object
                      required: [cel, message]
                      properties:
                        cel: &cel
                          description: A CEL expression over `body`, `headers` and `identity`.
                          type: string
                          minLength: 1
                          maxLength: 100000
                        message: *message
              producers:
                description: The attributes of Cedar's `context`.
                type: array
                maxItems: 128
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, cel]
                  properties:
                    name:
                      <<: *name
                      description: The attribute's name.
                    cel: *cel
              cedar:
                description: Cedar policies. A call then needs a permit, and no forbid.
                type: string
                maxLength: 1048576
              headerInjection:
                description: HTTP headers to send with a call that is allowed.
                type: array
                maxItems: 64
                items:
                  type: object
                  required: [header]
                  x-kubernetes-validations:
                  - rule: has(self.value) != has(self.cel)
                    message: must have exactly one of `value` and `cel`
                  properties:
                    header:
                      <<: *name
                      description: It must be a header's name, such as X-Tenant.
                      pattern: '^[A-Za-z0-9!#$%&''*+.^_`|~-]+$'
                    value:
                      description: Its value.
                      type: string
                      maxLength: 8192
                      x-kubernetes-validations:
                      - rule: >-
                          size(bytes(self)) <= 8192 && !self.matches(r'[\x00-\x08\x0a-\x1f\x7f]')
                        message: must be one line of at most 8192 bytes
                    cel: *cel
          status:
            description: What berth observes. Users do not write it.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              conditions:
                description: Compiled, and Warning if it leaves out some tools that take a URL.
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
