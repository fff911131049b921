"""`emo run`: one Dagster run over the assets that are behind, or none."""

import os
import socket
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableRepository

from emo_assets.defs import internals, reconcile
from emo_assets.defs.automation import JOB_NAME
from emo_assets.defs.instance import prepare_environment
from emo_assets.defs.partitions import asset_key, sync_samples, whole_range
from emo_assets.defs.results import REPORT_KEY, table_key
from emo_assets.defs.stages import POOL_KEY, SKIP_RECORDED_TAG
from emo_assets.steps.fingerprint import fingerprint
from emo_assets.steps.grid import Grid, Survey, Target
from emo_assets.steps.progress import say
from emo_assets.steps.tables import table_graph
from emo_assets.store.database import built_from
from emo_assets.study.schema import Study


@dataclass(frozen=True)
class Launch:
    """The study after the run, and the error of each step that broke."""

    grid: Grid
    survey: Survey
    errors: Sequence[str] = ()


def launch(grid: Grid, wanted: Callable[[Target], bool]) -> Launch:
    study = grid.study
    os.environ.update(internals.ONE_PLANNED_EVENT)
    with _open_instance(grid) as instance:
        reconcile.fail_dead_runs(instance, study)
        sync_samples(instance, grid)
        survey = grid.survey()
        stages = list(filter(wanted, reconcile.behind(instance, grid, survey)))
        if not stages and _is_published(instance, study, fingerprint(grid, survey)):
            say("Nothing to do.")
            return Launch(grid, survey)
        errors = _execute(instance, grid, stages)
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
    event = instance.get_latest_materialization_event(REPORT_KEY)
    tags = event and event.asset_materialization and event.asset_materialization.tags
    return (
        (tags or {}).get(internals.DATA_VERSION_TAG) == version
        and built_from(study.data_path) == version
        and (study.data_path / "report" / "index.html").exists()
    )


def _execute(instance: dg.DagsterInstance, grid: Grid, stages: Sequence[Target]) -> list[str]:
    study = grid.study
    keys = [*(table_key(table.name) for table in table_graph().tables), REPORT_KEY]
    keys += [*map(asset_key, stages), *[POOL_KEY] * bool(study.pool)]
    lock = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
    tags = {SKIP_RECORDED_TAG: "1", reconcile.LAUNCHER_TAG: lock}
    tags |= whole_range(instance, study) if stages else {}
    repository = ReconstructableRepository.for_module("emo_assets.definitions", "defs")
    with grid.store.lock(lock):
        result = dg.execute_job(
            repository.get_reconstructable_job(JOB_NAME),
            instance,
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            tags=tags,
            asset_selection=keys,
        )
    with result:
        errors = [_failure(event) for event in result.all_events if event.is_step_failure]
        return errors or ["the run was interrupted"] * (not result.success)


def _failure(event: dg.DagsterEvent) -> str:
    error = event.step_failure_data.error
    while error and error.cause:
        error = error.cause
    return f"{event.step_key}: {error.message.strip() if error else 'failed'}"
