"""The calls behind a slot: what was sent, and what came back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.stage import Cell, Slot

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
        self._owners = {asset.target: asset.owners for asset in grid.assets}

    @classmethod
    def afresh(cls, grid: Grid, answers: Answers | None = None) -> "Witness":
        return cls(grid.seen_through(answers or Answers(grid.store)))

    def during(self, look: Callable[[], Found]) -> tuple[Found, list[Exchange]]:
        with self.grid.answers.tracer.tracing() as trace:
            found = look()
        return found, [self._exchange(*entry) for entry in trace.calls.values()]

    def look(self, slot: Slot, write: bool = False) -> tuple[Sequence[Cell], list[Exchange]]:
        """Go in the assets' order: a reply that a judge has fetched is not looked up again."""
        cells, exchanges = self.during(lambda: self.grid.cells(slot, write))
        return cells, [each for each in exchanges if each.call.owner in self._owners[slot.target]]

    def _exchange(self, call: Call, answers: list[Answer]) -> Exchange:
        store = self.grid.store
        if record := store.answers.get((call.key, len(answers) - 1)):
            raw = self.grid.answers.readings.raw_reply(record, answers[-1])
            return Exchange(call, answers[-1], raw, record["at"], record.get("seconds"))
        if error := store.errors.get(call.key):
            return Exchange(call, None, error["detail"], error["at"], error.get("seconds"))
        return Exchange(call)
