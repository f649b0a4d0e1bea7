# Only members of the group release-managers may answer a gate, in namespaces that are labelled
# pawl.dev/approvals=restricted. Others can still create, suspend, cancel and delete runs there.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: pawl-approvers}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [pawl.dev]
      apiVersions: [v1]
      resources: [workflows]
      operations: [CREATE, UPDATE] # a run can be created with its signals already set
  variables:
  - name: signals
    expression: "has(object.spec.signals) ? object.spec.signals : {}"
  - name: signalsBefore
    expression: "oldObject != null && has(oldObject.spec.signals) ? oldObject.spec.signals : {}"
  validations:
  # A signal cannot change once it is written, so only new ones matter.
  - expression: >-
      variables.signals.all(gate, gate in variables.signalsBefore) ||
      'release-managers' in request.userInfo.groups
    message: only the group release-managers may answer a gate
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: pawl-approvers}
spec:
  policyName: pawl-approvers
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {pawl.dev/approvals: restricted}
