# A CI pipeline: build a site into the workspace, check it and serve it side by side, test the
# running server, and report however it ends. The server stops when the test has ended.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: ci}
spec:
  params: {version: 1.4.2}
  workspace: {size: 100Mi}
  defaults:
    image: "busybox:1"
    workingDir: /workspace
    timeout: 5m
    pod:
      spec:
        securityContext: {runAsUser: 1000, runAsNonRoot: true}
  steps:
  - name: build
    inputs: {VERSION: params.version}
    script: |
      mkdir site
      echo "<h1>Release $VERSION</h1>" > site/index.html
      echo "checksum=$(sha256sum site/index.html | cut -c1-12)" >> "$PAWL_OUTPUT"
    outputs: {checksum: string}
  - name: lint
    after: [build]
    script: grep -q '^<h1>.*</h1>$' site/index.html
  - name: server
    after: [build]
    service: true
    script: trap exit TERM; httpd -f -p 8080 -h site & wait
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
  - name: test
    inputs: {HOST: steps.server.address, EXPECTED: steps.build.outputs.checksum}
    script: wget -qO- "http://$HOST:8080/" | sha256sum | grep "^$EXPECTED"
  finally:
  - name: report
    inputs: {OUTCOME: run.outcome, FAILED: run.failedSteps}
    script: 'echo "$OUTCOME; failed steps: $FAILED"'
  outputs: {checksum: steps.build.outputs.checksum}
