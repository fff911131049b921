"""Measures how omni-modal models understand and answer Korean emotion."""

from pathlib import Path
from typing import TYPE_CHECKING

from emo_assets.errors import InputError

if TYPE_CHECKING:
    import dagster

    from emo_assets.api import OpenStudy

__all__ = ["InputError", "dagster_definitions", "open_study"]


def open_study(study: str | Path = "study.toml") -> "OpenStudy":
    """A study to plan, run and query, with results as DataFrames."""
    from emo_assets.api import OpenStudy

    return OpenStudy(Path(study))


def dagster_definitions(study: str | Path, prefix: str | None = None) -> "dagster.Definitions":
    """The assets, checks, sensors and schedules of a study file, to merge with your own.

    With `prefix`, every key and name begins with it, so that several studies can share a project.
    """
    from emo_assets.defs.factory import guest_definitions
    from emo_assets.study.load import load_study

    return guest_definitions(load_study(Path(study)), prefix)
