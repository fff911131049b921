"""Spends a day's scarce calls on whole dialogues, in whatever order they become possible."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from emo_assets.calls.budget import OutOfCalls, record_stop, standing_stop
from emo_assets.calls.call import Call
from emo_assets.calls.forecast import Forecast
from emo_assets.pipeline.grid import Grid
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import Metered
from emo_assets.store.quota import Quota


class Allotment:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def todays_share(self, calls: list[Call]) -> list[Call]:
        """A backfill runs variant by variant, so the day's calls are allotted study-wide first."""
        # An entry that has not begun a dialogue may never run, so no place is held for its sake.
        share = self._allotted(calls, lambda sample_id: _entries_that_began(self._grid, sample_id))
        if len(share) < len(calls) and (quota := self._quota(calls[0].engine)):
            record_stop(self._grid.store, calls[0], OutOfCalls(quota))
        return share

    def safe_to_make(self, calls: list[Call]) -> list[Call]:
        """While the steps above are at work: those that take no place from an earlier dialogue."""
        everyone = {entry for spec in self._grid.specs for entry in spec.entries}
        return self._allotted(calls, lambda sample_id: everyone)

    def _quota(self, engine: Engine) -> Quota | None:
        if not isinstance(engine, Metered) or self._grid.study.limits(engine).daily_calls is None:
            return None
        return Quota(self._grid.store, self._grid.study.limits(engine))

    def _allotted(self, calls: list[Call], at_work_on: Callable[[str], set[str]]) -> list[Call]:
        engine, store = calls[0].engine, self._grid.store
        if not (quota := self._quota(engine)):
            return calls
        with store.lock(engine.identity):
            store.refresh()
            first = self._first_calls(engine, quota.remaining() or 0, at_work_on)
        return [c for c in calls if c.key in first or (c.key, c.attempt) in store.answers]

    def _first_calls(
        self, engine: Engine, count: int, at_work_on: Callable[[str], set[str]]
    ) -> set[str]:
        """The keys of the engine's next calls, counting those that are not yet ready to be made."""
        grid, at_work, keys = self._grid, set[str](), list[str]()
        engines = {entry: grid.study.answering(own) for entry, own in grid.study.engines()}
        foreseen: dict[str, set[str]] = defaultdict(set)

        @cache
        def room_of(entry: str) -> float:
            if standing_stop(grid.store, entry, engines[entry]):
                return 0
            quota = self._quota(engines[entry])
            return quota.remaining() or 0 if quota else float("inf")

        def comes_today(call: Call) -> bool:
            """No place is held for what waits on another entry's quota."""
            if call.engine.identity == engine.identity:
                return True
            if call.entry in at_work and len(foreseen[call.entry]) < room_of(call.entry):
                foreseen[call.entry].add(call.key)
            return call.key in foreseen[call.entry]

        forecast = Forecast(grid.store, comes_today)
        ahead = grid.seen_through(forecast)
        for sample_id in grid.dialogues:
            at_work = at_work_on(sample_id)
            for partition in ahead.partitions(sample_ids=[sample_id]):
                ahead.results(partition)
            keys = [c.key for c in forecast.calls.values() if c.engine.identity == engine.identity]
            if len(keys) >= count:
                break
        return set(keys[:count])


def _entries_that_began(grid: Grid, sample_id: str) -> set[str]:
    begun: set[str] = set()
    for spec in grid.specs:
        results = grid.results_in(grid.partitions([spec.asset], [sample_id]))
        if any(result.state.status == "ok" for result in results):
            begun.update(spec.entries)
    return begun
