# For a cluster with the Prometheus Operator, and a Grafana that loads dashboards from ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- pod-monitor.yaml
- alerts.yaml
configMapGenerator:
- name: pawl-dashboard
  namespace: pawl-system
  files: [pawl.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {grafana_dashboard: "1"}
