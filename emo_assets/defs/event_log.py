"""The classes that a study's dagster.yaml names. Users' files hold this path, so it cannot move."""

from emo_assets.dagster_private.compute_logs import NoOpComputeLogManager
from emo_assets.dagster_private.event_log import KeptOpenEventLog

__all__ = ["KeptOpenEventLog", "NoOpComputeLogManager"]
