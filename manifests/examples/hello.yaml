# One step. Read its log with: kubectl logs -l pawl.dev/workflow=hello
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: hello}
spec:
  params: {who: world}
  steps:
  - name: greet
    image: busybox:1
    inputs: {WHO: params.who}
    script: echo "Hello, $WHO!"
