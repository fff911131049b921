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


def observe_in(instance: dg.DagsterInstance, run: dg.DagsterRun, seen: dg.AssetObservation) -> None:
    """A partition's page lists only the events that belong to a run."""
    kind, data = dg.DagsterEventType.ASSET_OBSERVATION.value, AssetObservationData(seen)
    event = dg.DagsterEvent(kind, run.job_name, event_specific_data=data)
    instance.report_dagster_event(event, run.run_id)
