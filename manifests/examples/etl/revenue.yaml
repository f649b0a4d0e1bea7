# Once orders and rates have both succeeded for a day, this adds up that day's revenue in euros.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: revenue}
spec:
  triggers:
  - upstream: {all: [orders, rates], key: outputs.day}
    params:
      day: trigger.key
      orders: trigger.outputs.orders.db
      rates: trigger.outputs.rates.csv
  runName: "'revenue-' + params.day"
  history: {succeeded: 31}
  template:
    requiredParams: [day, orders, rates]
    steps:
    # An order whose currency has no rate breaks NOT NULL, so it cannot drop out of the sum unseen.
    - name: add
      image: localhost/etl:1
      inputFiles: {orders.db: params.orders, rates.csv: params.rates}
      script: |
        sqlite3 -bail -csv -readonly /pawl/inputs/orders.db <<'SQL'
        .import --schema temp /pawl/inputs/rates.csv rates
        CREATE TEMP TABLE sales (currency TEXT, euros REAL NOT NULL);
        INSERT INTO sales SELECT currency, amount * euros FROM orders LEFT JOIN rates USING (currency);
        SELECT round(sum(euros), 2) FROM sales;
        .headers on
        .once /pawl/outputs/report
        SELECT currency, count(*) AS orders, round(sum(euros), 2) AS euros FROM sales GROUP BY currency;
        SQL
      outputs:
        euros: {type: number, from: stdout}
        report: {type: file, to: "'revenue/' + params.day + '.csv'"}
    outputs: {euros: steps.add.outputs.euros, report: steps.add.outputs.report}
