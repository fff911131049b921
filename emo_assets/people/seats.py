"""Who has which place in a draw. Packets and raters at this machine never share one."""

from collections.abc import Callable
from itertools import count

from emo_assets.people.draw import Draw
from emo_assets.people.votes import task_of
from emo_assets.records import digest

# No rater's name has a capital.
_PACKET = "Packet "


class Seats:
    def __init__(self, draw: Draw, most_raters: int | None = None) -> None:
        self._draw, self._store = draw, draw.grid.store
        self._most_raters = most_raters
        # Who has opened the page since it was served, the earliest first.
        self._present: dict[str, None] = {}

    def of_packet(self, number: int) -> int:
        return self._take(f"{_PACKET}{number}", lambda holder: False)

    def of_rater(self, rater: str) -> int:
        """Until its first vote a name may be a slip, and holds its seat only while it is needed."""
        voters = {
            vote["rater"]
            for vote in self._store.votes.values()
            if (task_of(vote), vote["modality"]) == (self._draw.TASK, self._draw.modality)
        }
        here = [name for name in self._holders() if not name.startswith(_PACKET)]
        held = [name for name in here if name in voters or name in self._present]
        if self._most_raters and rater not in held and len(held) >= self._most_raters:
            if not (idle := [name for name in self._present if name not in voters]):
                raise ValueError(
                    "Every place is taken. If you have rated before, give the same name."
                )
            self.leave(idle[0])
            held.remove(idle[0])
        self._present[rater] = None
        return self._take(rater, lambda holder: holder in here and holder not in held)

    def leave(self, rater: str) -> None:
        self._present.pop(rater, None)

    def _key(self, seat: int) -> str:
        task = [] if self._draw.TASK == "compare" else [self._draw.TASK]
        return digest("seat", self._draw.modality, seat, *task)

    def _holders(self) -> list[str]:
        holders = []
        for seat in count():
            if not (holder := self._store.notes.get(self._key(seat))):
                break
            holders.append(holder)
        return holders

    def _take(self, name: str, is_free: Callable[[str], bool]) -> int:
        with self._store.lock("seats"):
            self._store.refresh()
            if name in (holders := self._holders()):
                return holders.index(name)
            seat = next((n for n, holder in enumerate(holders) if is_free(holder)), len(holders))
            self._store.derive(self._key(seat), lambda: name, durable=True, holds=name.__eq__)
            return seat
