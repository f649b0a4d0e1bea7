apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pawl
  namespace: pawl-system
spec:
  groups:
  - name: pawl
    rules:
    - alert: PawlHasNoLeader
      expr: absent(pawl_leader == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No operator is working, so no step starts. Running pods go on.
    - alert: PawlCannotReachTheApiServer
      expr: pawl_operator_state{state="Error"} == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: An operator is cut off from the API server. Its log gives the cause.
    - alert: PawlRoundsFail
      expr: sum by (kind) (increase(pawl_system_errors_total[15m])) > 0
      labels: {severity: warning}
      annotations:
        summary: The operator fails on an object. Its log names it, after "a round failed".
    - alert: PawlCannotStopPods
      expr: sum(rate(pawl_abort_errors_total[5m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Deleting pods keeps failing. Look for a policy or missing rights.
    - alert: PawlIsSlow
      expr: >-
        histogram_quantile(0.9, sum by (le) (rate(pawl_work_queue_wait_seconds_bucket[5m]))) > 2.5
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Objects wait seconds for a round. Look at the operator's CPU and at API latency.
    - alert: PawlSinkIsDown
      expr: >-
        rate(pawl_sink_failures_total[5m]) > 0 and rate(pawl_sink_delivered_events_total[5m]) == 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The event sink accepts nothing. Finished runs wait an hour for it, then move on.
    - alert: PawlSinkMissedEvents
      expr: increase(pawl_sink_losses_total[1h]) > 0
      labels: {severity: warning}
      annotations:
        summary: Events were given up before the sink had them. The operator's log says whose.
