"""Progress, failures and what is left, for `emo status` and the end of `emo run`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from emo_assets.calls.budget import standing_stop, stop_notice
from emo_assets.calls.forecast import Forecast
from emo_assets.calls.state import OK
from emo_assets.pipeline.grid import Grid, Survey, results_of
from emo_assets.pipeline.stage import Partition, Result, is_settled
from emo_assets.pipeline.stages import STAGES
from emo_assets.store.database import Table

_STATUSES = ("ok", "pending", "failed", "no_audio", "unsupported")


def _named_results(survey: Survey) -> Iterator[tuple[str, Result]]:
    return (
        ("/".join(partition.asset.path), result)
        for partition, results in survey.items()
        for result in results
    )


def calls_left(grid: Grid, survey: Survey) -> Counter[str]:
    """By asset, the calls that `emo plan` counts. Each goes to the first asset that needs it."""
    forecast, left = Forecast(grid.store), Counter[str]()
    ahead = grid.seen_through(forecast)
    for partition in (
        partition for partition, results in survey.items() if not is_settled(results)
    ):
        before = len(forecast.calls)
        ahead.results(partition)
        left["/".join(partition.asset.path)] += len(forecast.calls) - before
    return left


def calls_left_notice(count: int) -> str:
    return "1 call is left." if count == 1 else f"{count:,} calls are left."


def progress_table(survey: Survey, left: Counter[str]) -> Table:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for spec, result in _named_results(survey):
        counts[spec][result.state.status] += 1
    statuses = [*_STATUSES, *{"skipped" for count in counts.values() if count["skipped"]}]
    rows = [
        (spec, *(count[status] for status in statuses), left[spec])
        for spec, count in counts.items()
    ]
    return Table(["asset", *statuses, "calls_left"], rows)


def failure_table(survey: Survey) -> Table:
    examples: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for spec, result in _named_results(survey):
        state = result.state
        if state.cause:
            retry = "emo run" if state.needs else "emo run --retry-failed" if state.retry else ""
            example = f"{result.dialogue.id} {result.variant}: {state.detail or ''}".rstrip(": ")
            examples[spec, state.cause, retry].append(example)
    rows = [(*key[:2], len(found), key[2], found[0][:200]) for key, found in examples.items()]
    return Table(["asset", "cause", "n", "retried by", "example"], rows)


def stop_notices(grid: Grid, survey: Survey, since: float = 0) -> list[str]:
    """Why each engine that still has work stopped last, and when to come back."""
    waiting = {
        c.entry: c.engine for _, result in _named_results(survey) for c in result.state.needs
    }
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


def stage_notices(grid: Grid, survey: Survey) -> list[str]:
    stages = STAGES.values()
    return [
        text for stage in stages for text in grid.stage(stage).notices(results_of(stage, survey))
    ]


def grant_retries(grid: Grid, survey: Survey) -> int:
    """Allow one more attempt at each call that was answered uselessly or rejected."""
    calls = {call.key: call for _, result in _named_results(survey) for call in result.state.retry}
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
