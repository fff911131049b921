"""The pool and the partitioned assets: artifacts, model outputs and verdicts."""

import multiprocessing
import os
import re
import threading
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import dagster as dg

from emo_assets.defs import internals
from emo_assets.defs.metadata import materialization, preview
from emo_assets.defs.partitions import (
    asset_key,
    partition_key,
    partitions_of,
    selected_slots,
    sync_samples,
)
from emo_assets.records import HUMAN, digest, transcript
from emo_assets.steps.cells import version_of
from emo_assets.steps.grid import Grid, Target, targets
from emo_assets.steps.settle import settle
from emo_assets.store.database import Table
from emo_assets.study.engines import Local, Metered, ModelVoice
from emo_assets.study.schema import Study

POOL_KEY = dg.AssetKey("sample_pool")
# A backfill counts only its own runs' events, so only other launches may leave some out.
SKIP_RECORDED_TAG = "emo/skip_recorded"


def pool_asset(study: Study) -> dg.AssetsDefinition:
    @dg.asset(key=POOL_KEY, group_name="pool", description="The study's dialogues.")
    def sample_pool(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        grid = Grid(study)
        sync_samples(context.instance, grid)
        rows = [(s.id, s.category, transcript(s.turns)) for s in grid.samples.values()]
        return dg.MaterializeResult(
            metadata={
                "dagster/row_count": len(rows),
                "preview": preview(Table(["id", "category", "dialogue"], rows[:12])),
            },
            data_version=dg.DataVersion(digest(repr(grid.samples))),
        )

    return sample_pool


def stage_assets(study: Study) -> Iterator[dg.AssetsDefinition]:
    """A model's tasks share one step, so that it is loaded once."""
    for _, group in groupby(targets(study), key=lambda target: (target.stage, target.name)):
        yield _stage_asset(study, list(group))


def _stage_asset(study: Study, group: Sequence[Target]) -> dg.AssetsDefinition:
    stage, name = group[0].stage, group[0].name
    step = re.sub(r"\W", "_", f"{stage}_{name}".strip("_"))
    step += f"_{digest(name)[:4]}" * bool(re.search(r"\W", name))
    queue = _queue(study, group[0])
    specs = [
        dg.AssetSpec(
            asset_key(target),
            deps=_parents(study, target),
            description=_description(study, target),
            group_name=stage,
            skippable=True,
            partitions_def=partitions_of(study),
            kinds={queue} - {"dagster"},
            tags={"compute": {"dagster": "cpu"}.get(queue, queue)},
        )
        for target in group
    ]

    @dg.multi_asset(
        name=step,
        specs=specs,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=f"gpu_{step}" if queue == "gpu" else None,
        op_tags={"dagster-celery/queue": queue},
    )
    def work(context: dg.AssetExecutionContext) -> Iterator[Any]:
        _end_with_parent()
        grid = Grid(study)
        chosen = [target for target in group if asset_key(target) in context.selected_asset_keys]
        slots = list(selected_slots(grid, chosen, context.partition_keys))
        tags = context.run.tags
        recorded = {
            target: internals.recorded_versions(context.instance, asset_key(target))
            for target in (chosen if SKIP_RECORDED_TAG in tags else [])
        }
        stops_before, n_settled = len(grid.store.stops), 0
        for slot, cells in settle(grid, slots, share_quota=internals.BACKFILL_TAG in tags):
            n_settled += 1
            if recorded.get(slot.target, {}).get(partition_key(grid, slot)) != version_of(cells):
                internals.record(context, materialization(grid, slot, cells))
        for stop in grid.store.stops[stops_before:]:
            context.log.warning(f"{stop['owner']} stopped: {stop['detail']}")
        context.log.info(f"{n_settled} of {len(slots)} partitions are settled.")
        for target in chosen:
            yield internals.release_children(asset_key(target))

    return work


def _parents(study: Study, target: Target) -> list[dg.AssetKey]:
    if target.stage == "artifacts":
        return [POOL_KEY]
    if target.stage == "outputs":
        return [asset_key(Target("artifacts", target.task))]
    if target.stage == "verdicts":
        models = {model for pair in study.pairs(study.judges[target.name]) for model in pair}
        return [asset_key(Target("outputs", "respond", name)) for name in sorted(models - {HUMAN})]
    speakers = study.candidates("audio")
    return [
        asset_key(other)
        for other in targets(study)
        if other.stage == "artifacts"
        or (other.stage == "outputs" and other.task == "respond" and other.name in speakers)
    ]


def _description(study: Study, target: Target) -> str:
    match target.stage:
        case "artifacts":
            return f"Each dialogue as text, picture or speech, for {target.task}."
        case "outputs":
            return study.models[target.name].description
        case "verdicts":
            judge = study.judges[target.name]
            return f"Both orders, on {judge.modality}: {judge.description}"
    return "Whisper's transcript of each stimulus and spoken reply."


def _queue(study: Study, target: Target) -> str:
    """Where the step belongs: on a GPU host, on one that calls APIs, or anywhere."""
    place = {
        "artifacts": "tts",
        "outputs": f"models.{target.name}",
        "verdicts": f"judges.{target.name}",
        "speech_checks": "intelligibility",
    }[target.stage]
    places = {place, f"{place}.ears", f"{place}.voice"}
    if target.stage == "verdicts" and study.judges[target.name].speaks_through_tts:
        places.add("tts")
    engines = [
        study.models[engine.model].engine if isinstance(engine, ModelVoice) else engine
        for at, engine in study.engines()
        if at in places
    ]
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
