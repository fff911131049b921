"""`emo run`: one Dagster run over the assets that are behind, or none."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress

import dagster as dg

from emo_assets.defs import keys
from emo_assets.defs.at_rest import RunEnd, mark_at_rest
from emo_assets.defs.instance import open_instance
from emo_assets.defs.liveness import as_launcher, fail_dead_runs
from emo_assets.defs.outcome import WORK_IS_LEFT
from emo_assets.defs.private import runs
from emo_assets.defs.reconcile import Reconciliation
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.stage import POOL, Asset, Partition
from emo_assets.progress import doing, say
from emo_assets.study.schema import Study

_NAMES = keys.Names()


def launch(grid: Grid, wanted: Collection[Partition]) -> RunEnd:
    study = grid.study
    os.environ.update(runs.ONE_PLANNED_EVENT)
    with open_instance(study) as instance:
        with doing("Finding what is left to do"):
            fail_dead_runs(instance, _NAMES, study)
            keys.sync_dialogues(instance, _NAMES, grid)
            view = Reconciliation(instance, _NAMES, grid)
        assets = view.behind(wanted)
        errors = []
        if assets or not view.is_published():
            view.apply(before_a_run=True)
            ids = sorted({partition.sample_id for partition in wanted})
            is_part = len(ids) < len(grid.dialogues)
            tags = {keys.SAMPLES_TAG: json.dumps(ids)} if is_part else {}
            errors = _execute(instance, study, assets, tags)
            with doing("Checking what the run has done"):
                view = Reconciliation(instance, _NAMES, Grid(study))
        else:
            say("Nothing to do.")
        if not (is_in_step := view.apply()):
            say("Another run is at work, so the UI may lag. If it is dead, terminate it there.")
        is_at_rest = is_in_step and not errors and view.is_published()
    outcome = RunEnd(view.grid, view.survey, errors)
    if is_at_rest:
        # A file that is gone by now only means that the next run looks for itself.
        with suppress(FileNotFoundError):
            mark_at_rest(outcome, view.version)
    return outcome


def _execute(
    instance: dg.DagsterInstance, study: Study, assets: Sequence[Asset], tags: dict[str, str]
) -> list[str]:
    selection = _NAMES.published(study)
    if study.pool:
        selection += map(_NAMES.asset, [POOL, *assets])
    tags = tags | {keys.SKIP_RECORDED_TAG: "1"}
    tags |= keys.whole_range(instance, _NAMES, study) if assets else {}
    with as_launcher(study) as launcher:
        result = dg.execute_job(
            runs.job_in("emo_assets.definitions", "defs", _NAMES.job),
            instance,
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            tags=tags | launcher,
            asset_selection=selection,
        )
    with result:
        errors = [] if result.success else runs.step_failures(result) or ["the run was interrupted"]
    # The terminal has its own words for that.
    return [error for error in errors if f"Failure: {WORK_IS_LEFT}" not in error]
