"""Launching runs, and clearing up after them."""

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository

# The UI shows no tag that begins so.
HIDDEN = ".dagster/emo/"
BACKFILL_TAG = "dagster/backfill"
PARTITION_TAG = "dagster/partition"
RANGE_START_TAG = "dagster/asset_partition_range_start"
RANGE_END_TAG = "dagster/asset_partition_range_end"
# In the environment: one planned event per asset, not one per partition before any work starts.
ONE_PLANNED_EVENT = {"DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS": "1"}
# A backfill puts an asset in its parents' runs, a variant at a time, whatever the mapping between
# them says, unless their policies differ.
APART = dg.BackfillPolicy.multi_run(10**9)
# What the process of every step imports.
STEP_MODULES = [
    "dagster._core.executor.multiprocess",
    "dagster._core.storage.event_log",
    "dagster._core.storage.runs",
    "dagster._core.storage.schedules",
    "dagster._core.storage.sqlite_storage",
    "dagster._core.storage.legacy_storage",
    "dagster._core.storage.root",
    "dagster._core.secrets.env_file",
    "dagster._core.instance.factory",
    "dagster._core.workspace.autodiscovery",
    "dagster._core.definitions.repository_definition.repository_data_builder",
    "dagster._core.definitions.external_asset",
    "dagster._core.utility_ops",
    "dagster._core.system_config.composite_descent",
    "dagster._utils.test.definitions",
    "upath.implementations.local",
    "fsspec.implementations.local",
]


def job_in(module: str, definitions: str, job: str) -> ReconstructableJob:
    """A job that other processes can load again. `dg.reconstructable` takes no Definitions."""
    return ReconstructableRepository.for_module(module, definitions).get_reconstructable_job(job)


def is_of_every_asset(run: dg.DagsterRun) -> bool:
    return run.asset_selection is None and run.job_name == "__ASSET_JOB"


def is_from_the_ui(run: dg.DagsterRun) -> bool:
    """Only a run that came through a code server has an origin."""
    return run.remote_job_origin is not None


def fail_run(instance: dg.DagsterInstance, run: dg.DagsterRun, reason: str) -> None:
    """Ends a run whose process is gone, and frees its pools."""
    instance.report_run_failed(run, reason)
    instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)


def step_failures(result: dg.JobExecutionResult) -> list[str]:
    """Each failed step, with the error at the root of its failure."""
    failures = []
    for event in (event for event in result.all_events if event.is_step_failure):
        error = event.step_failure_data.error
        while error and error.cause:
            error = error.cause
        failures.append(f"{event.step_key}: {error.message.strip() if error else 'failed'}")
    return failures
