"""Shares a day's scarce calls among the runs of a backfill."""

import threading
from collections.abc import Iterator

from emo_assets.steps.budget import Budget
from emo_assets.steps.cells import Call, Cell
from emo_assets.steps.dispatch import record_stop
from emo_assets.steps.grid import Grid, Slot, targets
from emo_assets.study.engines import Metered


def within_todays_share(grid: Grid, calls: list[Call]) -> list[Call]:
    """A backfill runs variant by variant, so the day's calls are allotted study-wide first."""
    engine = calls[0].engine
    if not isinstance(engine, Metered) or grid.study.limits(engine).daily_calls is None:
        return calls
    budget = Budget(grid.answers, grid.study.limits(engine), threading.Event())
    with grid.store.lock(engine.identity):
        grid.store.refresh()
        remaining = budget.quota.remaining()
        queued = dict.fromkeys(
            key for slot in grid.slots(targets(grid.study)) for key in _claims(grid, slot, calls[0])
        )
    allotted = set(list(queued)[:remaining])
    share = [c for c in calls if c.key in allotted or (c.key, c.attempt) in grid.store.answers]
    if len(share) < len(calls):
        record_stop(grid.answers, calls[0], budget.out_of_calls())
    return share


def _claims(grid: Grid, slot: Slot, like: Call) -> Iterator[object]:
    """The calls that a slot will make to this engine, counting those not yet ready to be made."""
    section = {"outputs": "models", "verdicts": "judges"}.get(slot.target.stage)
    is_own = like.owner == f"{section}.{slot.target.name}"
    for index, cell in enumerate(grid.cells(slot)):
        keys = [c.key for c in cell.state.needs if c.engine.identity == like.engine.identity]
        yield from keys
        if is_own and not keys and _will_be_ready_today(grid, slot, cell):
            yield slot, index


def _will_be_ready_today(grid: Grid, slot: Slot, cell: Cell) -> bool:
    if cell.state.settled:
        return False
    if slot.target.stage == "outputs":
        return True
    # A verdict waits for models, whose other variants follow this one through the backfill.
    here = grid.samples[slot.sample_id]
    models = [getattr(cell, side).model for side in ("first", "second")]
    return all(
        any(grid.output(m, "respond", here, v).state.status == "ok" for v in grid.study.variants)
        for m in models
        if m in grid.study.models
    )
