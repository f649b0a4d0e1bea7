# Two web servers that wake for a run, answer it through their Service, and go back to zero.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: shout}
spec:
  workers:
    replicas: 2
    port: 8080
    standbyAfter: 1m
    image: busybox:1
    script: |
      mkdir -p /tmp/www/cgi-bin
      cat > /tmp/www/cgi-bin/shout <<'END'
      #!/bin/sh
      printf 'Content-Type: text/plain\r\n\r\n'
      tr a-z A-Z
      END
      chmod +x /tmp/www/cgi-bin/shout
      trap exit TERM
      httpd -f -p 8080 -h /tmp/www & wait $!
  template:
    params: {text: ""}
    steps:
    - name: ask
      image: busybox:1
      inputs: {HOST: workers.address, TEXT: params.text}
      script: |
        answer=$(wget -qO- --post-data "$TEXT" "http://$HOST:8080/cgi-bin/shout")
        echo "answer=$answer" >> "$PAWL_OUTPUT"
      outputs: {answer: string}
      retry: {limit: 3, delay: 1s}
    outputs: {answer: steps.ask.outputs.answer}
---
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: shout-hello}
spec:
  pipeline: shout
  params: {text: hello}
