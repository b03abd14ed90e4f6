# yaml-language-server: $schema=../monitor.schema.json
# A weekly monitor on files. Copy it to config/monitors and change what differs.
name: card_fraud
schedule: weekly
timezone: Asia/Shanghai
source:
  path: ../../data/scored/*.parquet
  time_column: scored_at
baseline:
  start: 2025-07-01
  end: 2026-01-01
scores: [risk_score]
segments: [channel]
columns:
  amount: {quantiles: [0.25, 0.5, 0.75, 0.9, 0.99]}
  country: {missing_values: [unknown]}
wait: {delay: 6h}
notify:
  - url: ${RISK_CHAT_URL}
  - url: ${DATA_TEAM_MAIL_URL}
    kinds: [missing_rate, quality, no_data, pipeline]
