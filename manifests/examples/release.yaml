# A release to watch with `kubectl pawl run -f release.yaml --watch`: two branches, a retry, a
# fan-out, and a gate that waits for `kubectl pawl approve release`. Sleeps stand in for the work.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: release}
spec:
  defaults: {image: "busybox:1"}
  steps:
  - name: fetch
    script: sleep 1; echo commit=4f2a9c1 >> "$PAWL_OUTPUT"
    outputs: {commit: string}
  - name: lint
    after: [fetch]
    script: test "$PAWL_ATTEMPT" -gt 1 # fails once
    retry: {limit: 1, delay: 1s}
  - name: build
    inputs: {COMMIT: steps.fetch.outputs.commit}
    script: echo "building $COMMIT"; sleep 4
  - name: test
    after: [build]
    forEach: {count: 12, parallelism: 3}
    script: echo "shard $PAWL_INDEX"; sleep 1
  - name: approve
    after: [lint, test]
    gate: {message: "Publish the release?"}
  - name: publish
    after: [approve]
    inputs: {COMMIT: steps.fetch.outputs.commit}
    script: echo "published $COMMIT"
