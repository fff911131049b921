"""The calls behind a slot: what was sent, and what came back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call
from emo_assets.run.grid import Grid
from emo_assets.stages.stage import Slot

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
    """Looks through answers of its own, so that it sees only the calls that it caused itself."""

    def __init__(self, grid: Grid, answers: Answers | None = None) -> None:
        self.grid = grid.seen_through(answers or Answers(grid.store))
        self._owners = {asset.target: asset.owners for asset in grid.assets}

    def during(self, look: Callable[[], Found]) -> tuple[Found, list[Exchange]]:
        seen: dict[str, tuple[Call, list[Answer]]] = {}
        self.grid.answers.witnessed = seen
        return look(), [self._exchange(*entry) for entry in seen.values()]

    def of(self, slot: Slot) -> list[Exchange]:
        """Go in the assets' order: a reply that a judge has fetched is not looked up again."""
        _, exchanges = self.during(lambda: self.grid.cells(slot))
        return [each for each in exchanges if each.call.owner in self._owners[slot.target]]

    def _exchange(self, call: Call, answers: list[Answer]) -> Exchange:
        store = self.grid.store
        if record := store.answers.get((call.key, len(answers) - 1)):
            raw = self.grid.answers.raw_reply(record, answers[-1])
            return Exchange(call, answers[-1], raw, record["at"], record.get("seconds"))
        if error := store.errors.get(call.key):
            return Exchange(call, None, error["detail"], error["at"], error.get("seconds"))
        return Exchange(call)
