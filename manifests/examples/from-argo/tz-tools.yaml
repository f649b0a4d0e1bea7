# Steps that read the IANA time zone database. Other templates call them by templateRef.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: tz-tools
  labels:
    team: calendar
spec:
  templates:
    - name: list-zones
      script:
        image: localhost/from-argo:1
        command: [bash]
        source: |
          set -euo pipefail
          grep -v '^#' /usr/share/zoneinfo/zone1970.tab | cut -f3 | sort > /tmp/zones.txt
          cut -d/ -f1 /tmp/zones.txt | uniq | jq -Rnc '[inputs]'
      outputs:
        artifacts:
          - name: zones
            path: /tmp/zones.txt

    # One row for each moment of the year at which a zone of the region changes its offset.
    - name: find-changes
      inputs:
        parameters:
          - name: region
          - name: year
        artifacts:
          - name: zones
            path: /tmp/zones.txt
      retryStrategy:
        limit: "2"
        retryPolicy: Always
        backoff:
          duration: 5s
          factor: 2
      script:
        image: localhost/from-argo:1
        command: [bash]
        source: |
          set -euo pipefail
          year={{inputs.parameters.year}}
          for zone in $(grep '^{{inputs.parameters.region}}/' /tmp/zones.txt); do
            zdump -i -c "$year,$((year + 1))" "$zone" |
              awk -v zone="$zone" '/^[0-9]/ { print $1 "," zone "," $3 }'
          done > /tmp/changes.csv
          wc -l < /tmp/changes.csv > /tmp/count
        resources:
          requests:
            cpu: 50m
            memory: 32Mi
      outputs:
        parameters:
          - name: count
            valueFrom:
              path: /tmp/count
        artifacts:
          - name: changes
            path: /tmp/changes.csv
            archive:
              none: {}
            s3:
              key: "{{workflow.name}}/changes/{{inputs.parameters.region}}.csv"

    - name: merge
      inputs:
        artifacts:
          - name: parts
            path: /tmp/parts
      script:
        image: localhost/from-argo:1
        command: [bash]
        source: |
          set -euo pipefail
          { echo date,zone,offset; sort /tmp/parts/*.csv; } > /tmp/calendar.csv
          cat /tmp/parts/*.csv | wc -l > /tmp/rows
      outputs:
        parameters:
          - name: rows
            valueFrom:
              path: /tmp/rows
        artifacts:
          - name: calendar
            path: /tmp/calendar.csv

    - name: notify
      inputs:
        parameters:
          - name: text
          - name: channel
            value: calendar
      container:
        image: localhost/from-argo:1
        command: [jq, -nc]
        args: [--arg, channel, "{{inputs.parameters.channel}}", --arg, text, "{{inputs.parameters.text}}", $ARGS.named]
