# Lets a step's `expose` make an Ingress.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- target: {kind: Deployment, name: pawl-operator}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --allow-ingress}
