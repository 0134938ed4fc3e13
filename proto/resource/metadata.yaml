# The metadata that a user writes. Kubernetes has this schema built in, so crds/ may not hold it.
type: object
required: [name]
properties:
  name:
    description: A name has a-z, 0-9, and inner hyphens and dots.
    type: string
    maxLength: 253
    pattern: '^[a-z0-9]+((-+|\.)[a-z0-9]+)*$'
  namespace:
    description: A namespace has a-z, 0-9 and inner hyphens.
    type: string
    default: default
    maxLength: 63
    pattern: '^[a-z0-9]+(-+[a-z0-9]+)*$'
  labels:
    type: object
    additionalProperties:
      description: A label is a string of letters, digits, and inner hyphens, underscores and dots.
      type: string
      maxLength: 63
      pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
  annotations:
    type: object
    additionalProperties: {type: string}
