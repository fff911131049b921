"""sample × variant, the one partitions definition of every stage."""

import re
from collections.abc import Iterator, Sequence

import dagster as dg

from emo_assets.defs.internals import RANGE_END_TAG, RANGE_START_TAG
from emo_assets.steps.grid import Grid, Slot, Target
from emo_assets.study.schema import Study

SAMPLES = "sample"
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


def sample_key(grid: Grid, sample_id: str) -> str:
    return grid.renderer.stems[sample_id] if _DAGSTER_REFUSES.search(sample_id) else sample_id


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
