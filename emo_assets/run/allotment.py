"""Shares a day's scarce calls among the runs of a backfill."""

from emo_assets.calls.budget import OutOfCalls
from emo_assets.calls.call import Call
from emo_assets.calls.forecast import Forecast
from emo_assets.calls.stops import record_stop
from emo_assets.run.grid import Grid
from emo_assets.store.quota import Quota
from emo_assets.study.engines import Engine, Metered


def within_todays_share(grid: Grid, calls: list[Call]) -> list[Call]:
    """A backfill runs variant by variant, so the day's calls are allotted study-wide first."""
    engine = calls[0].engine
    if not isinstance(engine, Metered) or grid.study.limits(engine).daily_calls is None:
        return calls
    quota = Quota(grid.store, grid.study.limits(engine))
    with grid.store.lock(engine.identity):
        grid.store.refresh()
        allotted = _first_calls(grid, engine, quota.remaining() or 0)
    share = [c for c in calls if c.key in allotted or (c.key, c.attempt) in grid.store.answers]
    if len(share) < len(calls):
        record_stop(grid.store, calls[0], OutOfCalls(quota))
    return share


def _first_calls(grid: Grid, engine: Engine, count: int) -> set[str]:
    """The keys of the engine's next calls, counting those that are not yet ready to be made."""
    begun: set[str] = set()
    # An entry that has not begun a dialogue may be stopped, so no place is held for its sake.
    forecast = Forecast(
        grid.store, lambda call: call.owner in begun or call.engine.identity == engine.identity
    )
    ahead = grid.seen_through(forecast)
    keys: list[str] = []
    for sample_id in grid.samples:
        begun = _owners_that_began(grid, sample_id)
        for slot in ahead.slots(sample_ids=[sample_id]):
            ahead.cells(slot)
        keys = [c.key for c in forecast.calls.values() if c.engine.identity == engine.identity]
        if len(keys) >= count:
            break
    return set(keys[:count])


def _owners_that_began(grid: Grid, sample_id: str) -> set[str]:
    begun: set[str] = set()
    for asset in grid.assets:
        cells = (c for slot in grid.slots([asset.target], [sample_id]) for c in grid.cells(slot))
        if any(cell.state.status == "ok" for cell in cells):
            begun.update(asset.owners)
    return begun
