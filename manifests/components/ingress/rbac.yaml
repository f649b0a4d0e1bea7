apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pawl-operator-ingress}
rules:
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pawl-operator-ingress}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pawl-operator-ingress}
subjects:
- {kind: ServiceAccount, name: pawl-operator, namespace: pawl-system}
