apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connections.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: Connection
    plural: connections
    singular: connection
    shortNames: [conn, conns]
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Hosts, type: string, jsonPath: .spec.hosts}
    - {name: Scheme, type: string, jsonPath: .spec.credential.scheme}
    - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
    - name: Secret
      type: string
      jsonPath: '.status.conditions[?(@.type=="SecretAvailable")].status'
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Hosts that a sandbox may reach, and the credential that is added on the way.
        type: object
        required: [spec]
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: What it opens to the sandboxes that a runtime binds it to.
            type: object
            required: [hosts]
            properties:
              hosts:
                description: Where requests may go.
                type: array
                minItems: 1
                maxItems: 256
                items:
                  description: >-
                    A host is NAME[:PORT], or *.NAME[:PORT] for every name below. The port is 443
                    unless given; write http://NAME for plain HTTP.
                  type: string
                  maxLength: 300
                  pattern: '^(https?://)?((\*\.)?[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+])(:[0-9]{1,5})?$'
              rules:
                description: The requests that may go there. Left out, every request may.
                type: array
                minItems: 1
                maxItems: 256
                items:
                  type: object
                  properties:
                    methods:
                      description: Left out, any method.
                      type: array
                      minItems: 1
                      maxItems: 32
                      items:
                        description: A method is written in capitals, such as GET.
                        type: string
                        maxLength: 32
                        pattern: '^[A-Z-]+$'
                    path:
                      description: >-
                        A path begins with a slash and has no query. One star matches within a
                        segment, and two match anything. Left out, any path.
                      type: string
                      maxLength: 2048
                      pattern: '^/[^?#]*$'
              credential:
                description: The secret that the proxy adds to requests. The sandbox never sees it.
                type: object
                required: [source]
                x-kubernetes-validations:
                - rule: has(self.header) == (self.scheme == 'header')
                  message: the scheme header, and no other, takes the name of a header
                properties:
                  scheme:
                    description: How it travels; in Authorization, unless this is header.
                    type: string
                    default: bearer
                    enum: [bearer, basic, token, header]
                  username:
                    description: Only basic sends it. A name without a colon. Left out, x-access-token.
                    type: string
                    maxLength: 256
                    pattern: '^[^:[:cntrl:]]*$'
                  header:
                    description: For header, the name of a header, such as X-Api-Key.
                    type: string
                    maxLength: 256
                    pattern: '^[A-Za-z0-9_.-]+$'
                  placeholderEnv: &variable
                    description: >-
                      The name of a variable, of letters, digits and _. The sandbox finds a
                      placeholder there, which the proxy swaps for the secret.
                    type: string
                    maxLength: 256
                    pattern: '^[A-Za-z_][A-Za-z0-9_]*$'
                  source: &source
                    description: Where it is read from, outside the sandbox. Give one of these.
                    type: object
                    x-kubernetes-validations:
                    - rule: >-
                        [has(self.env), has(self.file), has(self.command), has(self.secretRef)]
                        .exists_one(given, given)
                      message: give exactly one of env, file, command and secretRef
                    properties:
                      env:
                        <<: *variable
                        description: >-
                          The name of a variable, of letters, digits and _, in the environment of
                          `berth serve`.
                      file:
                        description: A file on the service's machine. Not in a cluster.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      command:
                        description: A shell command that prints it. Not in a cluster.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      secretRef:
                        description: A key of a Secret in this namespace. Only in a cluster.
                        type: object
                        required: [name, key]
                        properties:
                          name:
                            description: A name of a-z, 0-9, and inner hyphens and dots.
                            type: string
                            maxLength: 253
                            pattern: '^[a-z0-9]+((-+|\.)[a-z0-9]+)*$'
                          key:
                            description: A key of letters, digits, hyphens, dots and _.
                            type: string
                            maxLength: 253
                            pattern: '^[A-Za-z0-9_.-]+$'
              browserSession:
                description: A browser's storage state, for a role that declares `session`.
                type: object
                required: [source]
                properties:
                  source: *source
                  signedOutURLs:
                    description: The addresses that mean the session has ended. A star is any text.
                    type: array
                    maxItems: 64
                    items: {type: string, minLength: 1, maxLength: 2048}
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
                  `Valid`, without which it opens nothing; and `SecretAvailable`, which says how the
                  latest read of its credential went.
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
