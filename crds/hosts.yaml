apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hosts.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: Host
    plural: hosts
    singular: host
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Session, type: string, jsonPath: .spec.session}
    - {name: Provider, type: string, jsonPath: .status.provider}
    - {name: Sandbox, type: string, jsonPath: .status.sandboxId}
    - {name: Generation, type: integer, jsonPath: .status.generation}
    - {name: Online, type: boolean, jsonPath: .status.online}
    - {name: Claim, type: string, jsonPath: .status.claim, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          A claim's place at a remote provider. berth writes it. Its name is the host_id, which
          outlasts each of its sandboxes.
        type: object
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: Whose it is.
            type: object
            properties:
              runtime: {description: The name of the AgentRuntime., type: string}
              session: {description: The session., type: string}
              handle: {description: SANDBOX/INSTANCE., type: string}
          status:
            description: What berth observes. Users do not write it.
            type: object
            properties:
              claim: {description: The name of the claim that it serves., type: string}
              claimUid: {description: That claim's uid., type: string}
              workspace: {description: The directory that its work returns to., type: string}
              sizeLimit: {description: The most bytes that may return., type: integer, format: int64}
              reconnectSeconds:
                description: How long its tunnel may be down before it counts as dead.
                type: integer
                format: int64
              provider: &provider {description: The name of the launcher., type: string}
              generation: {description: How many sandboxes it has had., type: integer, format: int64}
              sandboxName: &name {description: What berth calls the sandbox., type: string}
              sandboxId: &id {description: What the provider calls it., type: string}
              hasWork: {description: Whether the work is in the sandbox., type: boolean}
              replaceAt:
                description: When the sandbox is replaced, ahead of its cap or its token's end.
                type: string
                format: date-time
              tokenDigest: {description: A SHA-256 digest of its token., type: string}
              tokenExpiresAt: {description: When that token ends., type: string, format: date-time}
              address: {description: Where the API passes its tunnel on to., type: string}
              online: {description: Whether its tunnel is up., type: boolean}
              leftovers:
                description: Earlier sandboxes that berth has yet to see terminated.
                type: array
                items:
                  type: object
                  properties:
                    provider: *provider
                    sandboxName: *name
                    sandboxId: *id
                    doubtful:
                      description: Whether the request to create it may still be on its way.
                      type: boolean
