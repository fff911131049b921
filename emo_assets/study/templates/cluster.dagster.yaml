telemetry:
  enabled: false

storage:
  postgres:
    postgres_url:
      env: EMO_POSTGRES_URL

compute_logs:
  module: emo_assets.defs.event_log
  class: NoOpComputeLogManager

concurrency:
  pools:
    granularity: run
    default_limit: 1

run_monitoring:
  enabled: true

nux:
  enabled: false

python_logs:
  python_log_level: INFO
