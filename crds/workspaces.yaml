apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Workspace
    plural: workspaces
    singular: workspace
    categories: [berth]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Content-Claim, type: string, jsonPath: .spec.contentClaimName, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          A place for work: WORKSPACE/NAMESPACE/ under the content root.
        type: object
        properties:
          apiVersion: {description: The version of this schema., type: string}
          kind: {description: The kind of resource., type: string}
          metadata: {type: object}
          spec:
            description: Where a cluster keeps the content. One machine needs none of it.
            type: object
            default: {}
            properties:
              contentClaimName: &name
                description: The name of the PersistentVolumeClaim that holds the content.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]+((-+|\.)[a-z0-9]+)*$'
              runtimeServiceAccountName:
                <<: *name
                description: The name of the ServiceAccount of runtimes that name none.
          status:
            description: What berth observes. Users do not write it.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              conditions:
                description: What berth has to say about the workspace.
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
