"""Leaves a step's output in the terminal, where capturing it would hide the progress."""

from dagster._core.storage.noop_compute_log_manager import NoOpComputeLogManager

__all__ = ["NoOpComputeLogManager"]
