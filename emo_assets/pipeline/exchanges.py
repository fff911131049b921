"""The calls behind a partition: what was sent, and what came back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.stage import Partition, Result

Found = TypeVar("Found")


@dataclass(frozen=True)
class Exchange:
    """A call, with its last answer or else its last failure, if it was made."""

    call: Call
    answer: Answer | None = None
    raw_reply: str | None = None
    made_at: float | None = None
    seconds: float | None = None


class Witness:
    """Sees the calls that a look puts to a grid, which does not ask again what it has settled."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._entries = {spec.asset: spec.entries for spec in grid.specs}

    @classmethod
    def afresh(cls, grid: Grid, answers: Answers | None = None) -> "Witness":
        return cls(grid.seen_through(answers or Answers(grid.store)))

    def during(self, look: Callable[[], Found]) -> tuple[Found, list[Exchange]]:
        with self.grid.answers.tracer.tracing() as trace:
            found = look()
        return found, [self._exchange(*entry) for entry in trace.calls.values()]

    def look(
        self, partition: Partition, write: bool = False
    ) -> tuple[Sequence[Result], list[Exchange]]:
        """Go in the assets' order: a reply that a judge has fetched is not looked up again."""
        results, exchanges = self.during(lambda: self.grid.results(partition, write))
        return results, [
            each for each in exchanges if each.call.entry in self._entries[partition.asset]
        ]

    def _exchange(self, call: Call, answers: list[Answer]) -> Exchange:
        store = self.grid.store
        if record := store.answers.get((call.key, len(answers) - 1)):
            raw = self.grid.answers.readings.raw_reply(record, answers[-1])
            return Exchange(call, answers[-1], raw, record["at"], record.get("seconds"))
        if error := store.errors.get(call.key):
            return Exchange(call, None, error["detail"], error["at"], error.get("seconds"))
        return Exchange(call)
