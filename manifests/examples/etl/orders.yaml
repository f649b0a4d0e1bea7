# Each night, the day before's orders become a SQLite database. docs/guides/etl.md walks through it.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: orders}
spec:
  triggers:
  - cron: {schedule: "0 2 * * *"}
    params: {day: "addDays(trigger.date, -1)"}
  runName: "'orders-' + params.day"
  concurrency: {limit: 2}
  template:
    requiredParams: [day]
    defaults:
      image: localhost/etl:1
      inputs: {DAY: params.day}
    steps:
    # This stands in for a shop's export: it makes up 100 orders from the date. On 7 March 2025, one
    # amount has a decimal comma.
    - name: extract
      script: |
        sqlite3 -csv -header > /pawl/outputs/csv <<SQL
        SELECT value AS id,
               '["EUR", "GBP", "USD"]' ->> (value % 3) AS currency,
               printf(iif('$DAY' = '2025-03-07' AND value = 42, '%d,%02d', '%d.%02d'),
                      5 + value * strftime('%j', '$DAY') % 97, value - 1) AS amount
        FROM generate_series(1, 100);
        SQL
      outputs: {csv: file}
    - name: load
      inputFiles: {csv: steps.extract.outputs.csv}
      script: |
        echo "loading the orders of $DAY"
        sqlite3 -bail /pawl/outputs/db <<'SQL'
        .import --csv --schema temp /pawl/inputs/csv raw
        CREATE TABLE orders (id INTEGER PRIMARY KEY, currency TEXT, amount REAL) STRICT;
        INSERT INTO orders SELECT id, currency, amount FROM raw;
        SELECT count(*) || ' orders loaded' FROM orders;
        SQL
      outputs: {db: file}
    outputs: {day: params.day, db: steps.load.outputs.db}
