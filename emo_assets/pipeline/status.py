"""Progress, failures and what is left, for `emo status` and the end of `emo run`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from emo_assets.calls.budget import standing_stop, stop_notice
from emo_assets.calls.forecast import Count
from emo_assets.calls.state import OK
from emo_assets.pipeline.grid import COUNTING, READING, Grid, Survey, results_of
from emo_assets.pipeline.stage import Asset, Partition, Result, Stage, is_settled
from emo_assets.pipeline.stages import STAGES
from emo_assets.pipeline.tally import Tally
from emo_assets.store.database import Table

_STATUSES = ("ok", "pending", "failed", "no_audio", "unsupported")


def calls_left(grid: Grid, tally: Tally) -> Counter[Asset]:
    """The calls that `emo plan` counts. Each goes to the first asset that needs it."""
    count, left = Count(grid.store), Counter[Asset]()
    ahead = grid.seen_through(count)
    for partition in ahead.walk(COUNTING, ahead.calling_assets) if tally.unsettled else []:
        if partition in tally.unsettled:
            before = count.by_entry.total()
            ahead.states(partition)
            left[partition.asset] += count.by_entry.total() - before
    return left


def calls_left_notice(count: int) -> str:
    return "1 call is left." if count == 1 else f"{count:,} calls are left."


def progress_table(tally: Tally, left: Counter[Asset]) -> Table:
    counts = tally.statuses
    statuses = [*_STATUSES, *{"skipped" for count in counts.values() if count["skipped"]}]
    rows = [
        (asset.label, *(count[status] for status in statuses), left[asset])
        for asset, count in counts.items()
    ]
    return Table(["asset", *statuses, "calls_left"], rows)


def failure_table(tally: Tally) -> Table:
    rows = []
    for failure, count in tally.failures.items():
        asset, cause, retry = failure
        rows.append((asset.label, cause, count, retry, tally.examples[failure][:200]))
    return Table(["asset", "cause", "n", "retried by", "example"], rows)


def stop_notices(grid: Grid, tally: Tally, since: float = 0) -> list[str]:
    """Why each engine that still has work stopped last, and when to come back."""
    waiting = tally.waiting
    stops = (standing_stop(grid.store, entry, waiting[entry]) for entry in sorted(waiting))
    return [stop_notice(stop) for stop in stops if stop and stop["at"] >= since]


class Unanswered(NamedTuple):
    entry: str
    cause: str
    detail: str | None


def unanswered_entries(surveyed: Grid) -> list[Unanswered]:
    """The entries that have been tried, and have not given one answer that is of use."""
    found = []
    for entry, (call, state) in sorted(surveyed.answers.best_of().items()):
        if state is not OK and (stop := standing_stop(surveyed.store, entry, call.engine)):
            found.append(Unanswered(entry, stop["cause"], stop["detail"]))
        elif state.cause:
            found.append(Unanswered(entry, state.cause, state.detail))
    return found


def stage_notices(grid: Grid, survey: Survey | None = None) -> list[str]:
    """Without a survey, only the results that a stage asks for are looked up."""
    notices: list[str] = []
    for stage in STAGES.values():
        results = _looked_up(grid, stage) if survey is None else results_of(stage, survey)
        notices += grid.stage(stage).notices(results)
    return notices


def _looked_up(grid: Grid, stage: type[Stage]) -> Iterator[Result]:
    assets = [asset for asset in grid.assets if asset.stage == stage.name]
    for partition in grid.walk(READING, assets):
        yield from grid.results(partition)


def grant_retries(grid: Grid, survey: Survey) -> int:
    """Allow one more attempt at each call that was answered uselessly or rejected."""
    states = (result.state for results in survey.values() for result in results)
    calls = {call.key: call for state in states for call in state.retry}
    for call in calls.values():
        grid.answers.grant_retry(call)
    return len(calls)


class HoldUps:
    def __init__(self, grid: Grid) -> None:
        self._specs = {spec.asset: spec for spec in grid.specs}
        engines = {entry: grid.study.answering(engine) for entry, engine in grid.study.engines()}
        self._stop_of = cache(lambda entry: standing_stop(grid.store, entry, engines[entry]))

    def own(self, results: Iterable[Result]) -> list[str]:
        """The stops and the failures of the calls that these results need."""
        reasons = {}
        for state in (result.state for result in results):
            for call in state.needs:
                if stop := self._stop_of(call.entry):
                    reasons[call.entry] = stop_notice(stop)
                elif state.cause:
                    failure = f"{call.entry} failed ({state.cause}): {state.detail}"
                    reasons.setdefault(
                        call.entry, f"{failure.rstrip('.')}. The next run tries again."
                    )
        return sorted(reasons.values())

    def needs_a_person(self, results: Iterable[Result]) -> bool:
        """Whether waiting will not help."""
        stops = (self._stop_of(call.entry) for result in results for call in result.state.needs)
        return any(stop and stop["cause"] != "quota" for stop in stops)

    def of(self, partition: Partition, survey: Survey) -> Sequence[str]:
        """Its own, or else those of the partitions that it waits for."""
        if is_settled(results := survey.get(partition, [])):
            return []
        spec = self._specs[partition.asset]
        variants = [partition.variant, *spec.also_needs.get(partition.variant, ())]
        above = (
            Partition(parent, partition.sample_id, v) for parent in spec.parents for v in variants
        )
        return self.own(results) or sorted(
            {why for parent in above for why in self.of(parent, survey)}
        )
