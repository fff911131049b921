"""The asset of the pool, and the partitioned assets as the stages declare them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import dagster as dg

from emo_assets.defs.events import (
    materialization,
    pool_metadata,
    pool_version,
    progress_check,
)
from emo_assets.defs.keys import (
    PROGRESS_CHECK,
    SAMPLES_TAG,
    SKIP_RECORDED_TAG,
    Names,
    partition_key,
    selected_partitions,
    sync_dialogues,
)
from emo_assets.defs.liveness import RunWatch, end_with_parent
from emo_assets.defs.outcome import WAITING_TAG, fail_if_work_is_left
from emo_assets.defs.overlap import Overlap
from emo_assets.defs.private import events
from emo_assets.defs.private.runs import APART, BACKFILL_TAG
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.rounds import Launch
from emo_assets.pipeline.settle import settle
from emo_assets.pipeline.stage import POOL, Asset, AssetSpec, Partition, version_of
from emo_assets.pipeline.stages import specs_of
from emo_assets.pipeline.status import HoldUps
from emo_assets.providers.devices import OnDevice
from emo_assets.providers.metered import Metered
from emo_assets.records import digest
from emo_assets.study.env_file import use_env_file
from emo_assets.study.schema import Study

# By Celery queue: the tag `compute`, and what the lineage says first.
_COMPUTE = {"gpu": "GPU", "api": "API", "dagster": "CPU"}


def stage_assets(names: Names, study: Study) -> Iterator[dg.AssetsDefinition]:
    """A model's tasks share one step, so that it is loaded once."""
    for step, group in groupby(specs_of(study), key=lambda spec: _step_name(spec.asset)):
        yield _step(names, study, names.of(step), list(group))


def _step_name(asset: Asset) -> str:
    name = re.sub(r"\W", "_", f"{asset.stage}_{asset.name}".strip("_"))
    return f"{name}_{digest(asset.name)[:4]}" if re.search(r"\W", asset.name) else name


def _step(names: Names, study: Study, name: str, specs: Sequence[AssetSpec]) -> dg.AssetsDefinition:
    queue = _queue(study, specs[0])
    declared = [_spec(names, study, spec, _COMPUTE[queue]) for spec in specs]
    about = "No stop or failure keeps work waiting. Yellow passes with time; red needs a fix."

    @dg.multi_asset(
        name=name,
        specs=declared,
        check_specs=[
            dg.AssetCheckSpec(PROGRESS_CHECK, asset=s.key, description=about) for s in declared
        ],
        can_subset=True,
        backfill_policy=APART if specs[0].also_needs else dg.BackfillPolicy.single_run(),
        pool=f"gpu_{name}" if queue == "gpu" else None,
        op_tags={"dagster-celery/queue": queue},
    )
    def work(context: dg.AssetExecutionContext) -> Iterator[Any]:
        end_with_parent()
        use_env_file(study.file.parent)
        grid = Grid(study)
        assets = {names.asset(spec.asset): spec.asset for spec in specs}
        chosen = [asset for key, asset in assets.items() if key in context.selected_asset_keys]
        overlap = Overlap(study, context.run.run_id)
        parents = [parent for spec in specs if spec.asset in chosen for parent in spec.parents]
        with overlap.working_on(chosen):
            for asset in chosen:
                yield events.release_children(names.asset(asset))
            is_fed = partial(overlap.is_at_work, parents)
            left = _settle_and_record(context, names, grid, chosen, is_fed) if chosen else []
        hold_ups = HoldUps(grid)
        for check in context.selected_asset_check_keys:
            asset = assets[check.asset_key]
            # A check that is run by itself is about the whole asset.
            own = [each for each in left if each.asset == asset]
            results = grid.results_in(own if chosen else grid.partitions([asset]))
            yield progress_check(check.asset_key, hold_ups, results)
        if left:
            reasons = " ".join(hold_ups.own(grid.results_in(left)))
            context.log.warning(f"{len(left)} partitions wait. {reasons}")
            context.instance.add_run_tags(context.run.run_id, {WAITING_TAG: context.run.run_id})
        fail_if_work_is_left(context, names, study, overlap)

    return work


def _spec(names: Names, study: Study, spec: AssetSpec, compute: str) -> dg.AssetSpec:
    # The lineage shows only the last part of a key, so a model's two tasks need more to differ by.
    task = spec.asset.task if spec.asset.name else ""
    return dg.AssetSpec(
        names.asset(spec.asset),
        deps=[
            dg.AssetDep(names.asset(p), partition_mapping=_mapping(study, spec))
            for p in spec.parents
        ],
        description=" · ".join(filter(None, (compute, task, spec.description))),
        group_name=names.of("_".join(filter(None, (spec.asset.stage, task)))),
        skippable=True,
        partitions_def=names.partitions(study),
        kinds={compute.lower()},
        tags={"compute": compute.lower()},
    )


def _mapping(study: Study, spec: AssetSpec) -> dg.PartitionMapping | None:
    """With `APART`, it makes a backfill wait for every variant that is read."""
    if not spec.also_needs:
        return None
    readers = {
        variant: [variant, *(own for own, others in spec.also_needs.items() if variant in others)]
        for variant in study.variants
    }
    by_dimension: dict[str, dg.PartitionMapping] = {
        "sample": dg.IdentityPartitionMapping(),
        "variant": dg.StaticPartitionMapping(readers),
    }
    return dg.MultiPartitionMapping(
        {n: dg.DimensionPartitionMapping(n, m) for n, m in by_dimension.items()}
    )


def _settle_and_record(
    context: dg.AssetExecutionContext,
    names: Names,
    grid: Grid,
    assets: Sequence[Asset],
    is_fed: Callable[[], bool],
) -> list[Partition]:
    """Returns the run's partitions that still have work."""
    partitions = selected_partitions(context.instance, context.run, names, grid, assets)
    tags = context.run.tags
    if not partitions:
        raise dg.Failure("No partition of this run is a dialogue of the pool.")
    recorded = {
        asset: events.recorded_versions(context.instance, names.asset(asset))
        for asset in (assets if SKIP_RECORDED_TAG in tags else [])
    }
    watch = RunWatch(context.instance, context.run.run_id, grid.study)
    left = dict.fromkeys(partitions)
    launch = Launch(_shares_quota(grid, assets[0], tags), watch.cancel, is_fed)
    for partition, results, calls in settle(grid, partitions, launch):
        del left[partition]
        if recorded.get(partition.asset, {}).get(partition_key(grid, partition)) != version_of(
            results
        ):
            events.record(context, materialization(names, grid, partition, results, calls))
    if watch.has_fired:
        raise dg.Failure(
            "Its run, or the `emo ui` that started it, has ended. Every answer is stored."
        )
    context.log.info(f"{len(partitions) - len(left)} of {len(partitions)} partitions are settled.")
    return list(left)


def _shares_quota(grid: Grid, asset: Asset, tags: Mapping[str, str]) -> bool:
    """Whether the whole study is being run, and this step has only a part of its entry's calls."""
    is_whole_study = SKIP_RECORDED_TAG in tags and SAMPLES_TAG not in tags
    has_siblings = any(t.name == asset.name and t.stage != asset.stage for t in grid.assets)
    return BACKFILL_TAG in tags or (is_whole_study and bool(asset.name) and has_siblings)


def _queue(study: Study, spec: AssetSpec) -> str:
    """Where the step belongs: on a GPU host, on one that calls APIs, or anywhere."""
    engines = [study.answering(engine) for at, engine in study.engines() if at in spec.entries]
    if study.gpus and any(isinstance(engine, OnDevice) for engine in engines):
        return "gpu"
    return "api" if any(isinstance(engine, Metered) for engine in engines) else "dagster"


def pool_asset(names: Names, study: Study) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.asset(POOL), group_name=names.of("pool"), description="The study's dialogues."
    )
    def sample_pool(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        grid = Grid(study)
        sync_dialogues(context.instance, names, grid)
        version = dg.DataVersion(pool_version(grid))
        return dg.MaterializeResult(metadata=pool_metadata(grid), data_version=version)

    return sample_pool
