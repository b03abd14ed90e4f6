# yaml-language-server: $schema=../monitor.schema.json
# A monthly monitor on a warehouse table, against the model's training set. Copy it to config/monitors.
name: application_scorecard
schedule: monthly
timezone: Europe/London
source:
  url: airflow://warehouse
  table: risk.scored_applications
  time_column: applied_at
baseline:
  source: {path: ../../data/train.parquet}
  refresh: {every: quarterly, window: 6}
scores: [credit_score]
features: [annual_income, debt_to_income, months_since_arrears, housing]
columns:
  credit_score: {edges: [580, 620, 660, 700, 740, 780]}
  months_since_arrears: {special_values: [-999]}
quality:
  min_rows: 500
  expectations:
    - {type: expect_column_values_to_be_between, column: credit_score, min_value: 300, max_value: 850, blocking: true}
notify:
  - url: airflow://model_risk_mail
    attach_report: true
