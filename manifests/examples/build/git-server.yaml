# A stand-in for GitHub or Gitea: it serves one repository, and signs a webhook for each push as they
# do. The repository lasts as long as the pod. With a real forge you do not need this file.
apiVersion: v1
kind: ConfigMap
metadata: {name: git-hooks}
data:
  post-receive: |
    #!/bin/sh -e
    while read -r before after ref; do
      body=$(jq -cn --arg ref "$ref" --arg before "$before" --arg after "$after" '$ARGS.named')
      signature=$(printf %s "$body" | openssl dgst -sha256 -hmac "$TOKEN" -r | cut -d' ' -f1)
      curl --silent --show-error --retry 5 --retry-connrefused --json "$body" \
        --header "X-GitHub-Event: push" \
        --header "X-GitHub-Delivery: $(openssl rand -hex 16)" \
        --header "X-Hub-Signature-256: sha256=$signature" \
        "http://pawl-webhook.pawl-system/hooks/$NAMESPACE/ledger"
    done
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: git}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: git}
  template:
    metadata:
      labels: {app.kubernetes.io/name: git}
    spec:
      containers:
      - name: git
        image: "localhost/build:1"
        workingDir: /home/ci
        command: [sh, -ec]
        args:
        - |
          git init --bare --initial-branch=main ledger.git
          git -C ledger.git config core.hooksPath /hooks
          git -C ledger.git config uploadpack.allowAnySHA1InWant true
          trap exit TERM
          git daemon --export-all --base-path=. & wait
        env:
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: git-hook, key: token}}}
        - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        readinessProbe: {tcpSocket: {port: 9418}}
        volumeMounts:
        - {name: hooks, mountPath: /hooks}
      volumes:
      - {name: hooks, configMap: {name: git-hooks, defaultMode: 0755}}
---
apiVersion: v1
kind: Service
metadata: {name: git}
spec:
  selector: {app.kubernetes.io/name: git}
  ports:
  - {port: 9418}
