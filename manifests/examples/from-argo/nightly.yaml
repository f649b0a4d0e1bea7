# Governments change the rules at short notice, so this year's calendar is made again each night.
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata:
  name: clock-changes-nightly
  labels:
    team: calendar
spec:
  schedule: "30 4 * * *"
  timezone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  workflowSpec:
    workflowTemplateRef:
      name: clock-changes
    arguments:
      parameters:
        - name: year
          value: "{{workflow.creationTimestamp.Y}}"
