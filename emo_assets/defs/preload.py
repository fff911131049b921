"""Imported once by the process that every step is forked from, so that each need not."""

import dagster._core.executor.multiprocess
import dagster._core.storage.event_log
import dagster._core.storage.runs
import dagster._core.storage.schedules  # noqa: F401

import emo_assets.defs.factory  # noqa: F401
from emo_assets.steps.tables import table_graph

table_graph()
