# A calendar of every clock change in the world in one year.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: clock-changes
  labels:
    team: calendar
spec:
  entrypoint: main
  onExit: report
  arguments:
    parameters:
      - name: year
        value: "2024"
        description: The year to list.
  ttlStrategy:
    secondsAfterCompletion: 86400
  templates:
    - name: main
      dag:
        tasks:
          - name: list
            templateRef: {name: tz-tools, template: list-zones}
          - name: scan
            depends: list
            templateRef: {name: tz-tools, template: find-changes}
            withParam: "{{tasks.list.outputs.result}}"
            arguments:
              parameters:
                - {name: region, value: "{{item}}"}
                - {name: year, value: "{{workflow.parameters.year}}"}
              artifacts:
                - {name: zones, from: "{{tasks.list.outputs.artifacts.zones}}"}
          - name: merge
            depends: scan
            templateRef: {name: tz-tools, template: merge}
            arguments:
              artifacts:
                - name: parts
                  s3:
                    key: "{{workflow.name}}/changes"
          - name: announce
            depends: merge
            when: "{{tasks.merge.outputs.parameters.rows}} > 0"
            templateRef: {name: tz-tools, template: notify}
            arguments:
              parameters:
                - name: text
                  value: "Clocks change {{tasks.merge.outputs.parameters.rows}} times in {{workflow.parameters.year}}."

    - name: report
      steps:
        - - name: tell-ops
            templateRef: {name: tz-tools, template: notify}
            arguments:
              parameters:
                - {name: channel, value: ops}
                - {name: text, value: "{{workflow.name}}: {{workflow.status}}"}
