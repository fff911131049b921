"""What Dagster calls the parts of a study: its assets, and sample × variant, its partitions."""

import re
from collections.abc import Iterator, Sequence

import dagster as dg

from emo_assets.dagster_private.runs import RANGE_END_TAG, RANGE_START_TAG
from emo_assets.run.grid import Grid
from emo_assets.stages.artifacts import Artifacts
from emo_assets.stages.stage import Slot, Target
from emo_assets.study.schema import Study

SAMPLES = "sample"
JOB_NAME = "whole_study"
REPORT_KEY = dg.AssetKey("report")
# A backfill counts only its own runs' events, so only other launches may leave some out.
SKIP_RECORDED_TAG = "emo/skip_recorded"
_DAGSTER_REFUSES = re.compile(r"[|,\[\]]|\.\.\.")


def partitions_of(study: Study) -> dg.MultiPartitionsDefinition:
    return dg.MultiPartitionsDefinition(
        {
            "sample": dg.DynamicPartitionsDefinition(name=SAMPLES),
            "variant": dg.StaticPartitionsDefinition(study.variants),
        }
    )


def asset_key(target: Target) -> dg.AssetKey:
    return dg.AssetKey(target.path)


def table_key(name: str) -> dg.AssetKey:
    schema, table = name.split(".")
    return dg.AssetKey(["tables" if schema == "main" else schema, table])


def sample_key(grid: Grid, sample_id: str) -> str:
    is_refused = _DAGSTER_REFUSES.search(sample_id)
    return grid.stage(Artifacts).stems[sample_id] if is_refused else sample_id


def partition_key(grid: Grid, slot: Slot) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey(
        {"sample": sample_key(grid, slot.sample_id), "variant": slot.variant}
    )


def selected_slots(grid: Grid, targets: Sequence[Target], keys: Sequence[str]) -> Iterator[Slot]:
    wanted = set(map(str, keys))
    return (slot for slot in grid.slots(targets) if partition_key(grid, slot) in wanted)


def sync_samples(instance: dg.DagsterInstance, grid: Grid) -> None:
    """A removed sample loses its partition. Its events and its stored calls stay."""
    keys = [sample_key(grid, sample_id) for sample_id in grid.samples]
    with grid.store.lock("partitions"):
        known = set(instance.get_dynamic_partitions(SAMPLES))
        if new := [key for key in keys if key not in known]:
            instance.add_dynamic_partitions(SAMPLES, new)
        for key in known - set(keys):
            instance.delete_dynamic_partition(SAMPLES, key)


def whole_range(instance: dg.DagsterInstance, study: Study) -> dict[str, str]:
    """The tags that make one run cover every partition."""
    samples = instance.get_dynamic_partitions(SAMPLES)
    return {
        RANGE_START_TAG: f"{samples[0]}|{study.variants[0]}",
        RANGE_END_TAG: f"{samples[-1]}|{study.variants[-1]}",
    }
