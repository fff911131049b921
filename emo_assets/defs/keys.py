"""What Dagster calls the parts of a study: its assets, and sample × variant, its partitions."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import dagster as dg

from emo_assets.defs.private.runs import (
    BACKFILL_TAG,
    HIDDEN,
    PARTITION_TAG,
    RANGE_END_TAG,
    RANGE_START_TAG,
)
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.stage import POOL, Asset, Partition
from emo_assets.pipeline.stages import specs_of
from emo_assets.study.schema import Study
from emo_assets.tables.graph import own_queries, table_graph

# A backfill counts only its own runs' events, so only other launches may leave some out.
SKIP_RECORDED_TAG = f"{HIDDEN}skip_recorded"
# A range of partitions has no gaps, so `emo run --sample` names its dialogues here, in JSON.
SAMPLES_TAG = "emo/samples"
PROGRESS_CHECK = "is_not_held_up"
_DAGSTER_REFUSES = re.compile(r"[|,\[\]]|\.\.\.")


@dataclass(frozen=True)
class Names:
    """Without a prefix, these are the released names, and must stay as they are."""

    prefix: str | None = None
    # In someone else's Dagster, where a name without a prefix may be theirs too.
    is_guest: bool = False

    def of(self, name: str) -> str:
        """For a job, step, group, pool, sensor or schedule."""
        return f"{self.prefix}_{name}" if self.prefix else name

    @property
    def samples(self) -> str:
        return self.of("sample")

    @property
    def job(self) -> str:
        return self.of("whole_study")

    @property
    def report(self) -> dg.AssetKey:
        return self._key("report")

    def asset(self, asset: Asset) -> dg.AssetKey:
        return self._key(*asset.path)

    def table(self, name: str) -> dg.AssetKey:
        schema, table = name.split(".")
        return self._key("tables" if schema == "main" else schema, table)

    def published(self, study: Study) -> list[dg.AssetKey]:
        """The tables, the user's own too, and the report."""
        tables = [table.name for table in table_graph().tables]
        tables += [query.name for query in own_queries(study) if query.is_table]
        return [*map(self.table, tables), self.report]

    def every_asset(self, study: Study) -> list[dg.AssetKey]:
        assets = [POOL, *(spec.asset for spec in specs_of(study))] if study.pool else []
        return [*map(self.asset, assets), *self.published(study)]

    def partitions(self, study: Study) -> dg.MultiPartitionsDefinition:
        return dg.MultiPartitionsDefinition(
            {
                "sample": dg.DynamicPartitionsDefinition(name=self.samples),
                "variant": dg.StaticPartitionsDefinition(study.variants),
            }
        )

    def _key(self, *path: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, *path] if self.prefix else path)


def dialogue_key(grid: Grid, sample_id: str) -> str:
    is_refused = _DAGSTER_REFUSES.search(sample_id)
    return grid.stage(Artifacts).stems[sample_id] if is_refused else sample_id


def partition_key(grid: Grid, partition: Partition) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey(
        {"sample": dialogue_key(grid, partition.sample_id), "variant": partition.variant}
    )


def selected_partitions(
    instance: dg.DagsterInstance,
    run: dg.DagsterRun,
    names: Names,
    grid: Grid,
    assets: Sequence[Asset],
) -> list[Partition]:
    """Those of these assets that a run is for. Its range counts, if it has one.

    In a job's backfill every run also has the tags of one stray partition, which Dagster prefers.
    """
    first, last = (
        run.tags.get(tag, run.tags.get(PARTITION_TAG)) for tag in (RANGE_START_TAG, RANGE_END_TAG)
    )
    if not (first and last):
        return []
    (first_id, first_variant), (last_id, last_variant) = first.split("|"), last.split("|")
    ids = set(_between(instance.get_dynamic_partitions(names.samples), first_id, last_id))
    variants = set(_between(grid.study.variants, first_variant, last_variant))
    if run.job_name == names.job and BACKFILL_TAG in run.tags:
        # Its runs take a variant each, and none follows for what is made of several.
        for _ in grid.study.variants:
            needs = [spec.also_needs.get(own, ()) for spec in grid.specs for own in variants]
            variants.update(*needs)
    named = set(json.loads(run.tags[SAMPLES_TAG])) if SAMPLES_TAG in run.tags else grid.dialogues
    chosen = {own for own in named if own in grid.dialogues and dialogue_key(grid, own) in ids}
    return [
        own
        for own in grid.partitions(assets)
        if own.sample_id in chosen and own.variant in variants
    ]


def _between(keys: Sequence[str], first: str, last: str) -> Sequence[str]:
    return keys[keys.index(first) : keys.index(last) + 1] if {first, last} <= set(keys) else []


def sync_dialogues(instance: dg.DagsterInstance, names: Names, grid: Grid) -> list[str]:
    """Returns the partitions that were removed for not being in the pool. Their events stay."""
    keys = [dialogue_key(grid, sample_id) for sample_id in grid.dialogues]
    with grid.store.lock("partitions"):
        known = set(instance.get_dynamic_partitions(names.samples))
        if new := [key for key in keys if key not in known]:
            instance.add_dynamic_partitions(names.samples, new)
        strays = known - set(keys)
        if strays and names.is_guest and not names.prefix:
            made = (instance.get_materialized_partitions(names.asset(t)) for t in grid.assets)
            strays &= {key.partition("|")[0] for keys in made for key in keys}
        for key in strays:
            instance.delete_dynamic_partition(names.samples, key)
    return sorted(strays)


def whole_range(instance: dg.DagsterInstance, names: Names, study: Study) -> dict[str, str]:
    """The tags that make one run cover every partition."""
    dialogues = instance.get_dynamic_partitions(names.samples)
    return {
        RANGE_START_TAG: f"{dialogues[0]}|{study.variants[0]}",
        RANGE_END_TAG: f"{dialogues[-1]}|{study.variants[-1]}",
    }
