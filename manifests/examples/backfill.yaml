# Runs a daily Pipeline's template for each of 30 past days, four at a time.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: daily}
spec:
  triggers:
  - cron: {schedule: "@daily"}
    params: {day: "addDays(trigger.date, -1)"}
  template:
    requiredParams: [day]
    steps:
    - name: load
      image: busybox:1
      inputs: {DAY: params.day}
      script: echo "partition=day=$DAY" >> "$PAWL_OUTPUT"
      outputs: {partition: string}
    outputs: {partition: steps.load.outputs.partition}
---
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: backfill}
spec:
  params: {from: "2024-02-10", days: 30}
  steps:
  - name: days
    forEach: {count: params.days, parallelism: 4}
    inputs: {day: "addDays(params.from, index)"}
    workflow: {pipeline: daily}
  outputs: {partitions: steps.days.outputs.partition}
