# Its `versions` are a copy of those in sandboxclasses.yaml, which a test checks.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustersandboxclasses.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: ClusterSandboxClass
    plural: clustersandboxclasses
    singular: clustersandboxclass
    shortNames: [clusterclass, clusterclasses]
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Valid
      type: string
      jsonPath: .status.conditions[?(@.type=="Valid")].status
    - {name: CPU, type: string, jsonPath: .spec.resources.limits.cpu}
    - {name: Memory, type: string, jsonPath: .spec.resources.limits.memory}
    - {name: Warm, type: integer, jsonPath: .spec.warm}
    - {name: Ready, type: integer, jsonPath: .status.warm.ready}
    - {name: Launcher, type: string, jsonPath: .spec.launcher, priority: 1}
    - {name: Image, type: string, jsonPath: .spec.image, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: The shape of a sandbox.
        type: object
        required: [spec]
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: What the sandbox runs, and within what limits.
            type: object
            x-kubernetes-validations:
            - rule: >-
                self.trusted || has(self.resources.limits) && has(self.resources.limits.cpu) &&
                has(self.resources.limits.memory)
              message: >-
                set limits.cpu and limits.memory; only a class with `trusted: true` may go without
              fieldPath: .resources
            - rule: has(self.command) || !has(self.args) || size(self.args) == 0
              message: needs a command; berth-codegen takes no arguments
              fieldPath: .args
            properties:
              image:
                description: The container image. Local launchers use rootfs in its place.
                type: string
                minLength: 1
              rootfs:
                description: >-
                  The root file system of a local sandbox: `host` for the machine's system
                  directories, read-only, or the absolute path of a directory.
                type: string
                default: host
                pattern: '^(host$|/)'
              command:
                description: >-
                  The server to run, as a program and its arguments. No shell reads it. Left out,
                  it is berth-codegen, which berth supplies.
                type: array
                minItems: 1
                items: {type: string}
              args:
                description: More arguments for the command.
                type: array
                items: {type: string}
              env:
                description: The sandbox's environment. It inherits nothing from its caller.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: A name of letters, digits and `_`, with no digit first.
                      type: string
                      pattern: '^[A-Za-z_][A-Za-z0-9_]*$'
                    value:
                      description: The value, taken literally.
                      type: string
                      default: ""
              ports:
                description: >-
                  The TCP ports that the server answers on. A claim is Bound once all do.
                type: array
                default: [{name: mcp, port: 8080}]
                minItems: 1
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, b.port == a.port))
                  message: two ports have the same number
                items:
                  type: object
                  required: [name, port]
                  properties:
                    name:
                      description: >-
                        What handlers call the port: a-z, 0-9 and inner hyphens.
                      type: string
                      maxLength: 63
                      pattern: &label '^[a-z0-9]+(-+[a-z0-9]+)*$'
                    port:
                      description: The port's number inside the sandbox.
                      type: integer
                      minimum: 1
                      maximum: 65535
              resources:
                description: What the sandbox may use.
                type: object
                default: {}
                properties:
                  limits:
                    description: Bounds on all its processes together.
                    type: object
                    properties:
                      cpu:
                        description: A number of CPUs, such as 2, "0.5" or 500m.
                        x-kubernetes-int-or-string: true
                        maxLength: 32
                        pattern: &quantity '^[0-9]*\.?[0-9]+([KMGTP]i|[mkMGTP]|[eE][0-9]{1,2})?$'
                        x-kubernetes-validations:
                        - rule: >-
                            type(self) == int ? self >= 1 && self <= 4096 :
                            [quantity(self).asApproximateFloat()].all(n, n >= 0.01 && n <= 4096.0)
                          message: must be from 10m to 4096 CPUs
                      memory: &size
                        description: A size in bytes, such as 512Mi, 2Gi or 2G.
                        x-kubernetes-int-or-string: true
                        maxLength: 32
                        pattern: *quantity
                        x-kubernetes-validations:
                        - rule: >-
                            type(self) == int ? self >= 65536 && self <= 1125899906842624 :
                            [quantity(self).asApproximateFloat()].all(n, n >= 65536.0 && n <=
                            1125899906842624.0)
                          message: >-
                            must be from 64Ki to 1Pi; a bare number is bytes, and `m` is
                            thousandths
              maxProcesses:
                description: The most processes and threads at one time.
                type: integer
                default: 1024
                minimum: 1
                maximum: 4194304
              trusted:
                description: Lets the class go without cpu and memory limits, and nothing else.
                type: boolean
                default: false
              runtimeClassName:
                description: >-
                  The name of the container runtime, such as gvisor. A launcher that lacks it
                  refuses the class.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]+((-+|\.)[a-z0-9]+)*$'
              launcher:
                description: >-
                  The name of the launcher, such as bwrap. Left out, it is the mode's default.
                type: string
                maxLength: 63
                pattern: *label
              provider:
                description: Options of a remote launcher. Never credentials.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              filesystem:
                description: What the sandbox may write.
                type: object
                default: {}
                x-kubernetes-validations:
                - rule: >-
                    !has(self.scratch) || self.scratch.all(s, !(s.mountPath +
                    '/').startsWith(self.workspace.mountPath + '/') &&
                    !self.workspace.mountPath.startsWith(s.mountPath + '/'))
                  message: a scratch volume may not lie in the workspace, nor the workspace in one
                  fieldPath: .scratch
                properties:
                  readOnlyRoot:
                    description: Whether the root file system is read-only.
                    type: boolean
                    default: true
                  workspace:
                    description: The directory whose files are synced back.
                    type: object
                    default: {}
                    properties:
                      mountPath:
                        <<: &mountPath
                          description: Where the sandbox sees it.
                          type: string
                          maxLength: 255
                          x-kubernetes-validations:
                          - rule: >-
                              self.startsWith('/') && !self.matches(r'/\.{0,2}(/|$)|[[:cntrl:]]')
                            message: >-
                              must be an absolute path, without `.`, `..`, a doubled or final
                              slash, or control characters
                          - rule: >-
                              self == '/dev/shm' || !self.matches('^/(dev|proc|sys)(/|$)') &&
                              !self.matches('^/(bin|etc|lib|lib64|sbin|usr)$')
                            message: >-
                              may not hide a system directory, or lie in /dev, /proc or /sys
                        default: /workspace
                      sizeLimit:
                        <<: *size
                        description: The size, such as 20Gi, past which the claim fails.
                        default: 20Gi
                  scratch:
                    description: Volumes that start empty and go with the sandbox.
                    type: array
                    maxItems: 12
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [mountPath]
                    x-kubernetes-validations:
                    - rule: self.all(a, self.all(b, !a.mountPath.startsWith(b.mountPath + '/')))
                      message: one scratch volume may not lie in another
                    items:
                      type: object
                      required: [mountPath]
                      properties:
                        mountPath: *mountPath
                        sizeLimit:
                          <<: *size
                          description: The most that it holds, such as 512Mi or 4Gi.
                          default: 1Gi
                        medium:
                          description: Memory keeps it in memory, within the memory limit.
                          type: string
                          enum: ["", Memory]
              egress:
                description: What a sandbox in a cluster may reach. Other launchers refuse it.
                type: object
                properties:
                  dns:
                    description: Opens the cluster's resolver.
                    type: boolean
                    default: false
                  allowedServices:
                    description: Opens the pods behind these Services.
                    type: array
                    items:
                      type: object
                      required: [name]
                      properties:
                        name:
                          description: >-
                            The Service's name: a-z, 0-9 and inner hyphens.
                          type: string
                          maxLength: 63
                          pattern: *label
                        namespace:
                          description: The Service's namespace. Left out, it is the claim's.
                          type: string
                          maxLength: 63
                          pattern: *label
              startupTimeout:
                description: How long a sandbox may take to answer, such as 30s or 2m.
                type: string
                default: 2m
                maxLength: 32
                pattern: '^([0-9]*\.?[0-9]+(ms|s|m|h))+$'
                x-kubernetes-validations:
                - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                  message: must be from 1s to 87600h
              warm:
                description: >-
                  How many sandboxes to keep ready, in all, for claims that start empty and have no
                  mount or Connection.
                type: integer
                default: 0
                minimum: 0
                maximum: 10000
          status:
            description: What berth observes. Users do not write it.
            type: object
            properties:
              revision:
                description: A digest of the spec.
                type: string
              warm:
                description: Its warm pool, if it has one.
                type: object
                properties:
                  ready: {description: Sandboxes that a claim can adopt now., type: integer}
                  starting: {description: Those that are on their way., type: integer}
                  adopted:
                    description: Claims that got one, since the service or the leader began.
                    type: integer
                  missed: {description: Claims that found none ready in that time., type: integer}
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              conditions:
                description: >-
                  `Valid`, `Warm`, and notes on what the launcher leaves out.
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
