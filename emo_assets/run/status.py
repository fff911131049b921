"""Progress, failures and what is left, for `emo status` and the end of `emo run`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from emo_assets.calls.forecast import Forecast
from emo_assets.calls.state import OK
from emo_assets.calls.stops import standing_stop, stop_notice
from emo_assets.db.results import Table
from emo_assets.run.grid import Grid, Survey, cells_of
from emo_assets.stages import STAGES
from emo_assets.stages.stage import Cell, is_settled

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
