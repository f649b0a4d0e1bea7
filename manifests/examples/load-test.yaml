# A load test: three sources send requests to a sink, in numbered runs on the same pods. The sink
# starts first and stops last, and a hook archives each run. For another run:
#   kubectl patch environment load-test --type merge -p '{"spec":{"restart":"2"}}'
apiVersion: pawl.dev/v1
kind: Environment
metadata: {name: load-test}
spec:
  state: Running
  runFor: 2s
  params: {pause: 0.2}
  roles:
  - name: sink
    image: "busybox:1"
    control: {port: 8080, path: /cgi-bin/control}
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
    script: |
      mkdir -p /tmp/www/cgi-bin && cd /tmp/www
      cat > cgi-bin/control <<'END'
      #!/bin/sh
      transition=$(head -c "$CONTENT_LENGTH" | sed 's/.*"transition":"\([a-z]*\)".*/\1/')
      [ "$transition" != start ] || : > /tmp/www/hits
      echo "$transition" > /proc/1/fd/1
      printf '\r\n'
      END
      printf '#!/bin/sh\necho hit >> /tmp/www/hits; printf "\\r\\n"\n' > cgi-bin/hit
      chmod +x cgi-bin/*
      trap exit TERM; httpd -f -p 8080 & wait
  - name: source
    replicas: 3
    after: [sink]
    image: "busybox:1"
    control: {port: 8080, path: /cgi-bin/control}
    script: |
      mkdir -p /tmp/www/cgi-bin && cd /tmp/www
      cat > cgi-bin/control <<'END'
      #!/bin/sh
      body=$(head -c "$CONTENT_LENGTH")
      field() { echo "$body" | sed "s/.*\"$1\":\"\{0,1\}\([a-z0-9.]*\).*/\1/"; }
      case $(field transition) in
        configure) field pause > /tmp/next && mv /tmp/next /tmp/pause ;;
        start) touch /tmp/go ;;
        stop) rm -f /tmp/go ;;
      esac
      field transition > /proc/1/fd/1
      printf '\r\n'
      END
      chmod +x cgi-bin/*
      trap exit TERM; httpd -f -p 8080 &
      while sleep "$(cat /tmp/pause 2>/dev/null || echo 0.2)"; do
        [ ! -e /tmp/go ] || wget -qO- http://sink-0.load-test:8080/cgi-bin/hit || true
      done
  hooks:
  - name: archive
    at: AfterStop
    timeout: 5m
    inputs: {run: runNumber, sink: "peers.sink[0]"}
    workflow:
      steps:
      - name: count
        image: "busybox:1"
        inputs: {SINK: params.sink}
        script: echo "hits=$(wget -qO- "http://$SINK:8080/hits" | wc -l)" >> "$PAWL_OUTPUT"
        outputs: {hits: int}
      outputs: {run: params.run, hits: steps.count.outputs.hits}
