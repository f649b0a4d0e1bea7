# A fan-out, an approval and a clean-up step. It stops at the gate until you run:
#   kubectl patch workflow report --type merge -p '{"spec":{"signals":{"approve":{"approved":true}}}}'
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: report}
spec:
  params: {region: eu, publish: true}
  defaults: {image: "busybox:1"}
  steps:
  - name: split
    script: for s in a bb ccc; do echo "shards[]=$s"; done >> "$PAWL_OUTPUT"
    outputs: {shards: list}
  - name: count
    forEach: {itemsFrom: steps.split.outputs.shards, parallelism: 2}
    inputs: {SHARD: item, REGION: params.region}
    script: echo "rows=${#SHARD}" >> "$PAWL_OUTPUT"
    outputs: {rows: int}
    retry: {limit: 2}
  - name: approve
    after: [count]
    when: params.publish
    gate: {message: "Publish the report?"}
  - name: publish
    after: [approve]
    inputs: {ROWS: steps.count.outputs.rows}
    script: echo "publishing $ROWS"
  finally:
  - name: alert
    when: run.outcome != 'Succeeded'
    inputs: {WHY: run.message}
    script: echo "$WHY"
  outputs: {rows: steps.count.outputs.rows}
