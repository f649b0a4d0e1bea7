# Confines the operator to the namespace that the overlay names, with Roles only. It leaves out what
# all operators of a cluster share: the CRDs and user-rbac.yaml. List it after other components.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: CustomResourceDefinition|Namespace}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
- target: {kind: ClusterRole, name: pawl-view|pawl-edit}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
- target: {kind: ClusterRole}
  patch: |
    - {op: replace, path: /kind, value: Role}
- target: {kind: ClusterRoleBinding}
  patch: |
    - {op: replace, path: /kind, value: RoleBinding}
    - {op: replace, path: /roleRef/kind, value: Role}
- target: {kind: Deployment, name: pawl-operator}
  patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: pawl-operator}
    spec:
      template:
        spec:
          containers:
          - name: operator
            env:
            - {name: PAWL_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
