"""The partitioned assets, as the stages declare them."""

import multiprocessing
import os
import re
import threading
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import dagster as dg

from emo_assets.dagster_private import events
from emo_assets.dagster_private.runs import BACKFILL_TAG
from emo_assets.records import digest
from emo_assets.run.grid import Grid
from emo_assets.run.settle import settle
from emo_assets.runtime.events import materialization
from emo_assets.runtime.keys import (
    SKIP_RECORDED_TAG,
    asset_key,
    partition_key,
    partitions_of,
    selected_slots,
)
from emo_assets.stages import assets_of
from emo_assets.stages.stage import Asset, Target, version_of
from emo_assets.study.engines import Local, Metered
from emo_assets.study.schema import Study

_POLL_SECONDS = 1


def stage_assets(study: Study) -> Iterator[dg.AssetsDefinition]:
    """A model's tasks share one step, so that it is loaded once."""
    for step, group in groupby(assets_of(study), key=lambda asset: _step_name(asset.target)):
        yield _step(study, step, list(group))


def _step_name(target: Target) -> str:
    name = re.sub(r"\W", "_", f"{target.stage}_{target.name}".strip("_"))
    return f"{name}_{digest(target.name)[:4]}" if re.search(r"\W", target.name) else name


def _step(study: Study, name: str, assets: Sequence[Asset]) -> dg.AssetsDefinition:
    queue = _queue(study, assets[0])
    specs = [
        dg.AssetSpec(
            asset_key(asset.target),
            deps=[asset_key(parent) for parent in asset.parents],
            description=asset.description,
            group_name=asset.target.stage,
            skippable=True,
            partitions_def=partitions_of(study),
            kinds={queue} - {"dagster"},
            tags={"compute": {"dagster": "cpu"}.get(queue, queue)},
        )
        for asset in assets
    ]

    @dg.multi_asset(
        name=name,
        specs=specs,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=f"gpu_{name}" if queue == "gpu" else None,
        op_tags={"dagster-celery/queue": queue},
    )
    def work(context: dg.AssetExecutionContext) -> Iterator[Any]:
        _end_with_parent()
        cancel = _set_when_the_run_ends(context)
        grid = Grid(study)
        chosen = [a.target for a in assets if asset_key(a.target) in context.selected_asset_keys]
        slots = list(selected_slots(grid, chosen, context.partition_keys))
        tags = context.run.tags
        recorded = {
            target: events.recorded_versions(context.instance, asset_key(target))
            for target in (chosen if SKIP_RECORDED_TAG in tags else [])
        }
        stops_before, n_settled = len(grid.store.stops), 0
        for slot, cells in settle(grid, slots, BACKFILL_TAG in tags, cancel):
            n_settled += 1
            if recorded.get(slot.target, {}).get(partition_key(grid, slot)) != version_of(cells):
                events.record(context, materialization(grid, slot, cells))
        for stop in grid.store.stops[stops_before:]:
            context.log.warning(f"{stop['owner']} stopped: {stop['detail']}")
        context.log.info(f"{n_settled} of {len(slots)} partitions are settled.")
        for target in chosen:
            yield events.release_children(asset_key(target))

    return work


def _queue(study: Study, asset: Asset) -> str:
    """Where the step belongs: on a GPU host, on one that calls APIs, or anywhere."""
    engines = [study.answering(engine) for at, engine in study.engines() if at in asset.owners]
    if study.gpus and any(isinstance(engine, Local) for engine in engines):
        return "gpu"
    return "api" if any(isinstance(engine, Metered) for engine in engines) else "dagster"


def _end_with_parent() -> None:
    """Dagster leaves a step running when its run is killed, and it would go on spending."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def _set_when_the_run_ends(context: dg.AssetExecutionContext) -> threading.Event:
    """Nothing tells a step on a Celery worker that its run was terminated, so it asks."""
    cancel = threading.Event()
    instance, run_id = context.instance, context.run.run_id

    def watch() -> None:
        while not cancel.wait(_POLL_SECONDS):
            run = instance.get_run_by_id(run_id)
            if not run or run.is_finished or run.status == dg.DagsterRunStatus.CANCELING:
                cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    return cancel
