# The spec of the admission policy. The operator has this file compiled in, and honours mounts and
# Connections only while it finds a policy with exactly this spec, so every default is spelled out.
# Any change to it takes that proof away from the claims that exist.
failurePolicy: Fail
matchConstraints:
  matchPolicy: Equivalent
  namespaceSelector: {}
  objectSelector: {}
  resourceRules:
  - apiGroups: [berth.dev]
    apiVersions: ["*"]
    operations: [CREATE, UPDATE]
    resources: [sandboxclaims, sandboxclaims/status]
    scope: "*"
matchConditions:
- name: not-the-operator
  expression: request.userInfo.username != 'OPERATOR'
variables:
- name: granted
  expression: >-
    [object, oldObject].exists(claim, claim != null && has(claim.spec) && (
    has(claim.spec.mount) || has(claim.spec.overrides) ||
    has(claim.spec.connections) && size(claim.spec.connections) > 0 ||
    has(claim.spec.workspace) && claim.spec.workspace != 'claim'))
validations:
- expression: "!has(request.subResource) || request.subResource != 'status'"
  message: only berth's operator may write a claim's status
  reason: Forbidden
- expression: "!variables.granted || oldObject != null && object.spec == oldObject.spec"
  message: >-
    only berth's operator may write a claim with Connections, a mount, overrides or a session's
    workspace; acquire the sandbox through berth's API
  reason: Forbidden
- expression: >-
    !variables.granted || oldObject == null || !has(object.metadata.ownerReferences) ||
    has(oldObject.metadata.ownerReferences) && object.metadata.ownerReferences.all(owner,
    oldObject.metadata.ownerReferences.exists(old, old.uid == owner.uid))
  message: such a claim may not be given to another runtime
  reason: Forbidden
