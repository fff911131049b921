"""Progress, failures and what is left, for `emo status` and the end of `emo run`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from emo_assets.calls.budget import standing_stop, stop_notice
from emo_assets.calls.forecast import Forecast
from emo_assets.calls.state import OK
from emo_assets.pipeline.grid import Grid, Survey, cells_of
from emo_assets.pipeline.stage import Cell, Slot, is_settled
from emo_assets.pipeline.stages import STAGES
from emo_assets.store.database import Table

_STATUSES = ("ok", "pending", "failed", "no_audio", "unsupported")


def _named_cells(survey: Survey) -> Iterator[tuple[str, Cell]]:
    return (("/".join(slot.target.path), cell) for slot, cells in survey.items() for cell in cells)


def calls_left(grid: Grid, survey: Survey) -> Counter[str]:
    """By asset, the calls that `emo plan` counts. Each goes to the first asset that needs it."""
    forecast, left = Forecast(grid.store), Counter[str]()
    ahead = grid.seen_through(forecast)
    for slot in (slot for slot, cells in survey.items() if not is_settled(cells)):
        before = len(forecast.calls)
        ahead.cells(slot)
        left["/".join(slot.target.path)] += len(forecast.calls) - before
    return left


def calls_left_notice(count: int) -> str:
    return "1 call is left." if count == 1 else f"{count:,} calls are left."


def progress_table(survey: Survey, left: Counter[str]) -> Table:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for asset, cell in _named_cells(survey):
        counts[asset][cell.state.status] += 1
    statuses = [*_STATUSES, *{"skipped" for count in counts.values() if count["skipped"]}]
    rows = [
        (asset, *(count[status] for status in statuses), left[asset])
        for asset, count in counts.items()
    ]
    return Table(["asset", *statuses, "calls_left"], rows)


def failure_table(survey: Survey) -> Table:
    examples: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for asset, cell in _named_cells(survey):
        state = cell.state
        if state.cause:
            retry = "emo run" if state.needs else "emo run --retry-failed" if state.retry else ""
            example = f"{cell.sample.id} {cell.variant}: {state.detail or ''}".rstrip(": ")
            examples[asset, state.cause, retry].append(example)
    rows = [(*key[:2], len(found), key[2], found[0][:200]) for key, found in examples.items()]
    return Table(["asset", "cause", "n", "retried by", "example"], rows)


def stop_notices(grid: Grid, survey: Survey, since: float = 0) -> list[str]:
    """Why each engine that still has work stopped last, and when to come back."""
    waiting = {c.owner: c.engine for _, cell in _named_cells(survey) for c in cell.state.needs}
    stops = (standing_stop(grid.store, owner, waiting[owner]) for owner in sorted(waiting))
    return [stop_notice(stop) for stop in stops if stop and stop["at"] >= since]


class Unanswered(NamedTuple):
    entry: str
    cause: str
    detail: str | None


def unanswered_entries(surveyed: Grid) -> list[Unanswered]:
    """The entries that have been tried, and have not given one answer that is of use."""
    found = []
    for owner, (call, state) in sorted(surveyed.answers.best_of().items()):
        if state is not OK and (stop := standing_stop(surveyed.store, owner, call.engine)):
            found.append(Unanswered(owner, stop["cause"], stop["detail"]))
        elif state.cause:
            found.append(Unanswered(owner, state.cause, state.detail))
    return found


def stage_notices(grid: Grid, survey: Survey) -> list[str]:
    stages = STAGES.values()
    return [text for stage in stages for text in grid.stage(stage).notices(cells_of(stage, survey))]


def grant_retries(grid: Grid, survey: Survey) -> int:
    """Allow one more attempt at each call that was answered uselessly or rejected."""
    calls = {call.key: call for _, cell in _named_cells(survey) for call in cell.state.retry}
    for call in calls.values():
        grid.answers.grant_retry(call)
    return len(calls)


class HoldUps:
    def __init__(self, grid: Grid) -> None:
        self._assets = {asset.target: asset for asset in grid.assets}
        engines = {place: grid.study.answering(engine) for place, engine in grid.study.engines()}
        self._stop_of = cache(lambda owner: standing_stop(grid.store, owner, engines[owner]))

    def own(self, cells: Iterable[Cell]) -> list[str]:
        """The stops and the failures of the calls that these cells need."""
        reasons = {}
        for state in (cell.state for cell in cells):
            for call in state.needs:
                if stop := self._stop_of(call.owner):
                    reasons[call.owner] = stop_notice(stop)
                elif state.cause:
                    failure = f"{call.owner} failed ({state.cause}): {state.detail}"
                    reasons.setdefault(
                        call.owner, f"{failure.rstrip('.')}. The next run tries again."
                    )
        return sorted(reasons.values())

    def needs_a_person(self, cells: Iterable[Cell]) -> bool:
        """Whether waiting will not help."""
        stops = (self._stop_of(call.owner) for cell in cells for call in cell.state.needs)
        return any(stop and stop["cause"] != "quota" for stop in stops)

    def of(self, slot: Slot, survey: Survey) -> Sequence[str]:
        """Its own, or else those of the slots that it waits for."""
        if is_settled(cells := survey.get(slot, [])):
            return []
        asset = self._assets[slot.target]
        variants = [slot.variant, *asset.also_needs.get(slot.variant, ())]
        above = (Slot(parent, slot.sample_id, v) for parent in asset.parents for v in variants)
        return self.own(cells) or sorted(
            {why for parent in above for why in self.of(parent, survey)}
        )
