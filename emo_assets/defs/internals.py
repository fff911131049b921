"""Behaviour that Dagster does not promise. The tests of defs/ guard each piece."""

from collections.abc import Mapping

import dagster as dg

RANGE_START_TAG = "dagster/asset_partition_range_start"
RANGE_END_TAG = "dagster/asset_partition_range_end"
BACKFILL_TAG = "dagster/backfill"
DATA_VERSION_TAG = "dagster/data_version"
# One planned event per asset, not one per partition before any work starts.
ONE_PLANNED_EVENT = {"DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS": "1"}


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
