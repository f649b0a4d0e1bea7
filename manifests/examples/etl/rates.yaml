# Each night, the day before's exchange rates become a CSV file.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: rates}
spec:
  triggers:
  - cron: {schedule: "0 3 * * *"}
    params: {day: "addDays(trigger.date, -1)"}
  runName: "'rates-' + params.day"
  concurrency: {limit: 2}
  template:
    requiredParams: [day]
    steps:
    # The first jq stands in for a bank's API: it makes up each currency's price in euros.
    - name: fetch
      image: localhost/etl:1
      inputs: {DAY: params.day}
      script: |
        jq --null-input '(env.DAY[8:] | tonumber) as $d
          | {date: env.DAY, euros: {EUR: 1, GBP: ((1200 - $d) / 1000), USD: ((900 + $d) / 1000)}}' > /tmp/rates.json
        jq --raw-output '["currency", "euros"], (.euros | to_entries[] | [.key, .value]) | @csv' \
          /tmp/rates.json > /pawl/outputs/csv
      outputs: {csv: file}
    outputs: {day: params.day, csv: steps.fetch.outputs.csv}
