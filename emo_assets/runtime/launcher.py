"""`emo run`: one Dagster run over the assets that are behind, or none."""

import os
import socket
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import dagster as dg

from emo_assets.calls.progress import say
from emo_assets.dagster_private import runs
from emo_assets.dagster_private.events import DATA_VERSION_TAG
from emo_assets.db.results import built_from
from emo_assets.run.grid import Grid, Survey
from emo_assets.runtime import keys, reconcile
from emo_assets.runtime.instance import prepare_environment
from emo_assets.stages.stage import POOL, Target
from emo_assets.study.schema import Study
from emo_assets.warehouse.fingerprint import fingerprint
from emo_assets.warehouse.graph import table_graph


@dataclass(frozen=True)
class Launch:
    """The study after the run, and the error of each step that broke."""

    grid: Grid
    survey: Survey
    errors: Sequence[str] = ()


def launch(grid: Grid, wanted: Collection[Target]) -> Launch:
    study = grid.study
    os.environ.update(runs.ONE_PLANNED_EVENT)
    with _open_instance(grid) as instance:
        reconcile.fail_dead_runs(instance, study)
        keys.sync_samples(instance, grid)
        survey = grid.survey()
        targets = [t for t in reconcile.behind(instance, grid, survey) if t in wanted]
        if not targets and _is_published(instance, study, fingerprint(grid, survey)):
            say("Nothing to do.")
            return Launch(grid, survey)
        errors = _execute(instance, grid, targets)
        grid = Grid(study)
        survey = grid.survey()
        reconcile.withdraw_stale_greens(instance, grid, survey)
        return Launch(grid, survey, errors)


def _open_instance(grid: Grid) -> dg.DagsterInstance:
    # Two first runs at once would both try to create Dagster's tables.
    with grid.store.lock("instance"):
        prepare_environment(grid.study)
        instance = dg.DagsterInstance.get()
        instance.get_runs_count()
        return instance


def _is_published(instance: dg.DagsterInstance, study: Study, version: str) -> bool:
    event = instance.get_latest_materialization_event(keys.REPORT_KEY)
    tags = event and event.asset_materialization and event.asset_materialization.tags
    return (
        (tags or {}).get(DATA_VERSION_TAG) == version
        and built_from(study.data_path) == version
        and (study.data_path / "report" / "index.html").exists()
    )


def _execute(instance: dg.DagsterInstance, grid: Grid, targets: Sequence[Target]) -> list[str]:
    study = grid.study
    selection = [*(keys.table_key(table.name) for table in table_graph().tables), keys.REPORT_KEY]
    if study.pool:
        selection += map(keys.asset_key, [POOL, *targets])
    lock = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
    tags = {keys.SKIP_RECORDED_TAG: "1", reconcile.LAUNCHER_TAG: lock}
    tags |= keys.whole_range(instance, study) if targets else {}
    with grid.store.lock(lock):
        result = dg.execute_job(
            runs.job_in("emo_assets.definitions", "defs", keys.JOB_NAME),
            instance,
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            tags=tags,
            asset_selection=selection,
        )
    with result:
        return [] if result.success else runs.step_failures(result) or ["the run was interrupted"]
