"""Recording single partitions from a step that covers a range, and reading them back."""

from collections.abc import Mapping

import dagster as dg
from dagster._core.events import AssetObservationData

DATA_VERSION_TAG = "dagster/data_version"


def release_children(key: dg.AssetKey) -> dg.MaterializeResult:
    """Lets the steps below run. An ordinary result would also turn the whole range green."""
    return dg.MaterializeResult(asset_key=key, metadata={"__source_asset_observation__": True})


def record(context: dg.AssetExecutionContext, event: dg.AssetMaterialization) -> None:
    """Logging stores the event. Dagster would also keep it, picture and all, for the run's end."""
    context.log_event(event)
    list(context.op_execution_context.consume_events())


def look_at_parents_again(context: dg.AssetExecutionContext) -> None:
    """Dagster notes them as a step begins, and takes all that they make later for news to it."""
    context.get_step_execution_context().fetch_external_input_asset_version_info()


def recorded_versions(instance: dg.DagsterInstance, key: dg.AssetKey) -> Mapping[str, str]:
    """The data version of each green partition."""
    tags = instance.event_log_storage.get_latest_tags_by_partition(
        key, dg.DagsterEventType.ASSET_MATERIALIZATION, [DATA_VERSION_TAG]
    )
    return {partition: found[DATA_VERSION_TAG] for partition, found in tags.items()}


def latest_check(
    instance: dg.DagsterInstance, key: dg.AssetCheckKey
) -> dg.AssetCheckEvaluation | None:
    """None also when the last run that was to evaluate it did not get that far."""
    record = instance.get_latest_asset_check_evaluation_record(key)
    return record.evaluation if record and record.status.value != "PLANNED" else None


def is_check_shown(instance: dg.DagsterInstance, key: dg.AssetCheckKey) -> bool:
    """The UI says "Not evaluated" of a check that was not about its asset's latest event."""
    record = instance.get_latest_asset_check_evaluation_record(key)
    made = instance.fetch_materializations(key.asset_key, limit=1).records
    if not (record and record.evaluation and made) or made[0].run_id == record.run_id != "":
        return True
    if target := record.evaluation.target_materialization_data:
        return target.storage_id == made[0].storage_id
    return made[0].timestamp < record.create_timestamp


def observe_in(instance: dg.DagsterInstance, run: dg.DagsterRun, seen: dg.AssetObservation) -> None:
    """A partition's page lists only the events that belong to a run."""
    kind, data = dg.DagsterEventType.ASSET_OBSERVATION.value, AssetObservationData(seen)
    event = dg.DagsterEvent(kind, run.job_name, event_specific_data=data)
    instance.report_dagster_event(event, run.run_id)
