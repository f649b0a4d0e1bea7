# Scatter and gather over files: split a log in the workspace, count each part's errors in a pod of
# its own, and add them up.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: scatter-gather}
spec:
  workspace: {size: 100Mi}
  defaults: {image: "busybox:1", workingDir: /workspace}
  steps:
  - name: scatter
    script: |
      mkdir parts errors
      seq 3000 | awk '{ print "request", $1, ($1 % 7 ? 200 : 500) > ("parts/" int((NR - 1) / 1000)) }'
      for part in $(ls parts); do echo "parts[]=$part"; done >> "$PAWL_OUTPUT"
    outputs: {parts: list}
    largeOutputs: true # room for thousands of names
  - name: filter
    forEach: {itemsFrom: steps.scatter.outputs.parts}
    inputs: {PART: item}
    script: |
      awk '$3 == 500' "parts/$PART" > "errors/$PART"
      echo "errors=$(wc -l < "errors/$PART")" >> "$PAWL_OUTPUT"
    outputs: {errors: int}
  - name: gather
    after: [filter]
    script: |
      cat errors/* > all-errors
      echo "errors=$(wc -l < all-errors)" >> "$PAWL_OUTPUT"
    outputs: {errors: int}
  outputs: {errors: steps.gather.outputs.errors, perPart: steps.filter.outputs.errors}
