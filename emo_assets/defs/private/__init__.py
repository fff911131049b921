"""All that relies on what Dagster does not promise, which is why its version is pinned."""

# Under DAGSTER_HOME. Every run, and every event of an asset, is in one of these.
RECORD_FILES = ("history/runs.db*", "history/runs/index.db*")
