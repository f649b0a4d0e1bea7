apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pawl-operator
  namespace: pawl-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pawl-operator}
  podMetricsEndpoints:
  - {port: http, path: /metrics, interval: 30s}
