# Values pass from step to step. Naming a step in an expression is all it takes to wait for it, so
# `square` and `double` run side by side, after `pick` and before `add`.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: diamond}
spec:
  defaults: {image: "busybox:1"}
  steps:
  - name: pick
    script: echo "value=6" >> "$PAWL_OUTPUT"
    outputs: {value: int}
  - name: square
    inputs: {X: steps.pick.outputs.value}
    script: echo "value=$((X * X))" >> "$PAWL_OUTPUT"
    outputs: {value: int}
  - name: double
    inputs: {X: steps.pick.outputs.value}
    script: echo "value=$((X + X))" >> "$PAWL_OUTPUT"
    outputs: {value: int}
  - name: add
    inputs: {A: steps.square.outputs.value, B: steps.double.outputs.value}
    script: echo "value=$((A + B))" >> "$PAWL_OUTPUT"
    outputs: {value: int}
  outputs: {sum: steps.add.outputs.value}
