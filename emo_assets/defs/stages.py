"""The asset of the pool, and the partitioned assets as the stages declare them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import dagster as dg

from emo_assets.defs.events import (
    WAITING_TAG,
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
    selected_slots,
    sync_samples,
)
from emo_assets.defs.liveness import RunWatch, end_with_parent
from emo_assets.defs.overlap import Overlap
from emo_assets.defs.private import events
from emo_assets.defs.private.runs import APART, BACKFILL_TAG
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.rounds import Launch
from emo_assets.pipeline.settle import settle
from emo_assets.pipeline.stage import POOL, Asset, Slot, Target, version_of
from emo_assets.pipeline.stages import assets_of
from emo_assets.pipeline.status import HoldUps
from emo_assets.providers.devices import OnDevice
from emo_assets.providers.metered import Metered
from emo_assets.records import digest
from emo_assets.study.schema import Study

# By Celery queue: the tag `compute`, and what the lineage says first.
_COMPUTE = {"gpu": "GPU", "api": "API", "dagster": "CPU"}


def stage_assets(names: Names, study: Study) -> Iterator[dg.AssetsDefinition]:
    """A model's tasks share one step, so that it is loaded once."""
    for step, group in groupby(assets_of(study), key=lambda asset: _step_name(asset.target)):
        yield _step(names, study, names.of(step), list(group))


def _step_name(target: Target) -> str:
    name = re.sub(r"\W", "_", f"{target.stage}_{target.name}".strip("_"))
    return f"{name}_{digest(target.name)[:4]}" if re.search(r"\W", target.name) else name


def _step(names: Names, study: Study, name: str, assets: Sequence[Asset]) -> dg.AssetsDefinition:
    queue = _queue(study, assets[0])
    specs = [_spec(names, study, asset, _COMPUTE[queue]) for asset in assets]
    about = "No stop or failure keeps work waiting. Yellow passes with time; red needs a fix."

    @dg.multi_asset(
        name=name,
        specs=specs,
        check_specs=[
            dg.AssetCheckSpec(PROGRESS_CHECK, asset=s.key, description=about) for s in specs
        ],
        can_subset=True,
        backfill_policy=APART if assets[0].also_needs else dg.BackfillPolicy.single_run(),
        pool=f"gpu_{name}" if queue == "gpu" else None,
        op_tags={"dagster-celery/queue": queue},
    )
    def work(context: dg.AssetExecutionContext) -> Iterator[Any]:
        end_with_parent()
        grid = Grid(study)
        targets = {names.asset(asset.target): asset.target for asset in assets}
        chosen = [target for key, target in targets.items() if key in context.selected_asset_keys]
        overlap = Overlap(study, context.run.run_id)
        parents = [parent for asset in assets if asset.target in chosen for parent in asset.parents]
        with overlap.working_on(chosen):
            for target in chosen:
                yield events.release_children(names.asset(target))
            is_fed = partial(overlap.is_at_work, parents)
            left = _settle_and_record(context, names, grid, chosen, is_fed) if chosen else []
        hold_ups = HoldUps(grid)
        for check in context.selected_asset_check_keys:
            target = targets[check.asset_key]
            # A check that is run by itself is about the whole asset.
            slots = [s for s in left if s.target == target] if chosen else grid.slots([target])
            cells = [cell for slot in slots for cell in grid.cells(slot)]
            yield progress_check(check.asset_key, hold_ups, cells)
        if reasons := " ".join(hold_ups.own(cell for slot in left for cell in grid.cells(slot))):
            context.log.warning(f"{len(left)} partitions wait. {reasons}")
            context.instance.add_run_tags(context.run.run_id, {WAITING_TAG + name: reasons})

    return work


def _spec(names: Names, study: Study, asset: Asset, compute: str) -> dg.AssetSpec:
    # The lineage shows only the last part of a key, so a model's two tasks need more to differ by.
    task = asset.target.task if asset.target.name else ""
    return dg.AssetSpec(
        names.asset(asset.target),
        deps=[
            dg.AssetDep(names.asset(p), partition_mapping=_mapping(study, asset))
            for p in asset.parents
        ],
        description=" · ".join(filter(None, (compute, task, asset.description))),
        group_name=names.of("_".join(filter(None, (asset.target.stage, task)))),
        skippable=True,
        partitions_def=names.partitions(study),
        kinds={compute.lower()},
        tags={"compute": compute.lower()},
    )


def _mapping(study: Study, asset: Asset) -> dg.PartitionMapping | None:
    """With `APART`, it makes a backfill wait for every variant that is read."""
    if not asset.also_needs:
        return None
    readers = {
        variant: [variant, *(own for own, others in asset.also_needs.items() if variant in others)]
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
    targets: Sequence[Target],
    is_fed: Callable[[], bool],
) -> list[Slot]:
    """Returns the run's slots that still have work."""
    slots = list(selected_slots(grid, targets, context.partition_keys))
    tags = context.run.tags
    if SAMPLES_TAG in tags:
        chosen = set(json.loads(tags[SAMPLES_TAG]))
        slots = [slot for slot in slots if slot.sample_id in chosen]
    if not slots:
        context.log.warning("No partition of this run is a dialogue of the pool.")
    recorded = {
        target: events.recorded_versions(context.instance, names.asset(target))
        for target in (targets if SKIP_RECORDED_TAG in tags else [])
    }
    watch = RunWatch(context.instance, context.run.run_id, grid.study)
    left = dict.fromkeys(slots)
    launch = Launch(_shares_quota(grid, targets[0], tags), watch.cancel, is_fed)
    for slot, cells, calls in settle(grid, slots, launch):
        del left[slot]
        if recorded.get(slot.target, {}).get(partition_key(grid, slot)) != version_of(cells):
            events.record(context, materialization(names, grid, slot, cells, calls))
    if watch.has_fired:
        raise dg.Failure(
            "Its run, or the `emo ui` that started it, has ended. Every answer is stored."
        )
    context.log.info(f"{len(slots) - len(left)} of {len(slots)} partitions are settled.")
    return list(left)


def _shares_quota(grid: Grid, target: Target, tags: Mapping[str, str]) -> bool:
    """Whether the whole study is being run, and this step has only a part of its entry's calls."""
    is_whole_study = SKIP_RECORDED_TAG in tags and SAMPLES_TAG not in tags
    has_siblings = any(t.name == target.name and t.stage != target.stage for t in grid.targets)
    return BACKFILL_TAG in tags or (is_whole_study and bool(target.name) and has_siblings)


def _queue(study: Study, asset: Asset) -> str:
    """Where the step belongs: on a GPU host, on one that calls APIs, or anywhere."""
    engines = [study.answering(engine) for at, engine in study.engines() if at in asset.owners]
    if study.gpus and any(isinstance(engine, OnDevice) for engine in engines):
        return "gpu"
    return "api" if any(isinstance(engine, Metered) for engine in engines) else "dagster"


def pool_asset(names: Names, study: Study) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.asset(POOL), group_name=names.of("pool"), description="The study's dialogues."
    )
    def sample_pool(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        grid = Grid(study)
        sync_samples(context.instance, names, grid)
        version = dg.DataVersion(pool_version(grid))
        return dg.MaterializeResult(metadata=pool_metadata(grid), data_version=version)

    return sample_pool
