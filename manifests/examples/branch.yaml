# One of two branches runs, and `report` joins them. A skipped step's outputs are null.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: branch}
spec:
  params: {year: 2100}
  defaults: {image: "busybox:1"}
  steps:
  - name: measure
    inputs: {YEAR: params.year}
    script: echo "days=$(date -u -d "$YEAR-12-31" +%j)" >> "$PAWL_OUTPUT"
    outputs: {days: int}
  - name: leap
    when: steps.measure.outputs.days == 366
    script: echo "kind=a leap year" >> "$PAWL_OUTPUT"
    outputs: {kind: string}
  - name: common
    when: steps.measure.outputs.days == 365
    script: echo "kind=a common year" >> "$PAWL_OUTPUT"
    outputs: {kind: string}
  - name: report
    afterSkip: Run
    inputs:
      YEAR: params.year
      KIND: steps.leap.outputs.kind ?? steps.common.outputs.kind
    script: echo "verdict=$YEAR is $KIND" >> "$PAWL_OUTPUT"
    outputs: {verdict: string}
  outputs: {verdict: steps.report.outputs.verdict}
