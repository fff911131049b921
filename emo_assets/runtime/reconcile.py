"""Keeps Dagster's picture true to the store, after edits and crashes."""

import socket

import dagster as dg
from filelock import Timeout

from emo_assets.dagster_private.events import recorded_versions
from emo_assets.dagster_private.runs import fail_run
from emo_assets.run.grid import Grid, Survey
from emo_assets.runtime.events import materialization
from emo_assets.runtime.keys import asset_key, partition_key
from emo_assets.stages.stage import Target, is_settled, version_of
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study

# Names the lock that an `emo run` holds for as long as it lives.
LAUNCHER_TAG = "emo/launcher"
_UNFINISHED = [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED")]


def behind(instance: dg.DagsterInstance, grid: Grid, survey: Survey) -> list[Target]:
    """The assets that have work left, or results that Dagster has not recorded."""
    recorded = {t: recorded_versions(instance, asset_key(t)) for t in grid.targets}
    lagging = {
        slot.target
        for slot, cells in survey.items()
        if not is_settled(cells)
        or recorded[slot.target].get(partition_key(grid, slot)) != version_of(cells)
    }
    return [target for target in recorded if target in lagging]


def withdraw_stale_greens(instance: dg.DagsterInstance, grid: Grid, survey: Survey) -> None:
    """An edit can give a green partition work again.

    Dagster cannot unset one partition, so the asset is wiped and the settled ones are put back.
    """
    for target in grid.targets:
        green = recorded_versions(instance, asset_key(target))
        own = {
            slot: cells
            for slot, cells in survey.items()
            if slot.target == target and partition_key(grid, slot) in green
        }
        if not all(map(is_settled, own.values())):
            instance.wipe_assets([asset_key(target)])
            for slot, cells in own.items():
                if is_settled(cells):
                    instance.report_runless_asset_event(materialization(grid, slot, cells))


def fail_dead_runs(instance: dg.DagsterInstance, study: Study) -> None:
    """A killed `emo run` stays "started" for ever, and would hold its pools in the queue."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        launcher = run.tags.get(LAUNCHER_TAG, "")
        if launcher.startswith(f"{socket.gethostname()}-"):
            try:
                with named_lock(study.data_path, launcher).acquire(blocking=False):
                    current = instance.get_run_by_id(run.run_id)
                    if current and not current.is_finished:
                        fail_run(instance, current, "The `emo run` process was killed.")
            except Timeout:
                continue


def has_live_runs(instance: dg.DagsterInstance) -> bool:
    return bool(instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED), limit=1))
