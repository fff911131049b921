"""How a study's results stand, without the results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

from emo_assets.calls.state import OK, State
from emo_assets.pipeline.grid import READING, Grid, Survey
from emo_assets.pipeline.stage import Asset, Partition
from emo_assets.providers.engine import Engine

# An asset, a cause, and the command that would ask again.
Failure = tuple[Asset, str, str]


class Tally:
    def __init__(self, partitions: Iterable[tuple[Partition, Sequence[State]]]) -> None:
        self.statuses: dict[Asset, Counter[str]] = defaultdict(Counter)
        self.failures = Counter[Failure]()
        self.examples: dict[Failure, str] = {}
        # The entries that the next run would call.
        self.waiting: dict[str, Engine] = {}
        self.unsettled: set[Partition] = set()
        for partition, states in partitions:
            if states:
                self._add(partition, states)

    @classmethod
    def of(cls, survey: Survey) -> Self:
        return cls((own, [each.state for each in results]) for own, results in survey.items())

    @classmethod
    def afresh(cls, grid: Grid) -> Self:
        return cls((partition, grid.states(partition)) for partition in grid.walk(READING))

    def _add(self, partition: Partition, states: Sequence[State]) -> None:
        statuses, is_settled = self.statuses[partition.asset], True
        for state in states:
            statuses[state.status] += 1
            if state is OK:
                continue
            is_settled = is_settled and state.settled
            for call in state.needs:
                self.waiting[call.entry] = call.engine
            if state.cause:
                self._add_failure(partition, state, state.cause)
        if not is_settled:
            self.unsettled.add(partition)

    def _add_failure(self, partition: Partition, state: State, cause: str) -> None:
        retry = "emo run" if state.needs else "emo run --retry-failed" if state.retry else ""
        self.failures[failure := (partition.asset, cause, retry)] += 1
        example = f"{partition.sample_id} {partition.variant}: {state.detail or ''}"
        self.examples.setdefault(failure, example.rstrip(": "))
