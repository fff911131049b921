telemetry:
  enabled: false

event_log_storage:
  module: emo_assets.defs.event_log
  class: KeptOpenEventLog
  config:
    base_dir:
      env: DAGSTER_HOME

# Capturing would hide progress from the terminal. Workers log to data_dir/logs.
compute_logs:
  module: emo_assets.defs.event_log
  class: NoOpComputeLogManager

# Held by whole runs, a slot cannot outlive a step that was killed.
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
