"""The Dagster definitions of a study: assets, checks, sensors and schedules."""
