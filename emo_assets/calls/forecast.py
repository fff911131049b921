"""Which calls a run would make, found by walking the run's own code with imagined answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call, Fault
from emo_assets.calls.derived import Derived
from emo_assets.calls.state import OK, State
from emo_assets.calls.trace import Tracer
from emo_assets.records import Media, Part
from emo_assets.store.journal import Record
from emo_assets.store.store import Store

Pair = tuple[Part, Part]
_NO_FILE = Path("imagined.wav")


class Forecast(Answers):
    """Takes every open call to be answered well, and writes nothing that it imagines.

    An imagined answer is named after its call. So the calls that follow from it are equal when,
    and only when, they are sure to be equal in a run.
    """

    def __init__(
        self,
        store: Store,
        expects: Callable[[Call], bool] = lambda call: True,
        is_hopeful: bool = False,
    ) -> None:
        """With `is_hopeful`, a pair that may stop early does so at its next look."""
        super().__init__(store)
        # Each imagined text, and what stands for the hash of each imagined file.
        self._imagined: set[str] = set()
        self.derived = _ImaginedDerived(store, self.tracer, self._imagined)
        self._is_hopeful = is_hopeful
        self._expects = expects
        # By key, in the order in which they were first needed.
        self.calls: dict[str, Call] = {}

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        state, answers = super().ask(call, fault, tries)
        if not state.needs or not self._expects(call):
            return state, answers
        self._expect(state.needs[0])
        text = f"(the answer to call {call.key})"
        self._imagined.update((text, call.key))
        speech = Media("audio", call.key, _NO_FILE) if call.request.want_audio else None
        return OK, [*answers, Answer(text, speech)]

    def _expect(self, call: Call) -> None:
        self.calls.setdefault(call.key, call)

    def imagined_verdicts_decide(self) -> bool:
        return self._is_hopeful


class Count(Forecast):
    """A forecast that keeps no call, and only how many each entry would make."""

    def __init__(self, store: Store, is_hopeful: bool = False) -> None:
        super().__init__(store, is_hopeful=is_hopeful)
        self.by_entry = Counter[str]()
        self.keys: set[str] = set()
        # By the key of all else in a judge's call: the two replies, in their order.
        self._pairs: dict[str, set[tuple[str, str]]] = defaultdict(set)

    def _expect(self, call: Call) -> None:
        if call.key not in self.keys:
            self.keys.add(call.key)
            self.by_entry[call.entry] += 1

    def add_imagined(self, entry: str, key: str, pairs: Iterable[Pair]) -> list[Pair]:
        """Counts the calls that compare these pairs, and returns the pairs that must be looked up.

        A call on an imagined reply has no answer, so it need not be built to be counted.
        """
        imagined, counted, real = self._imagined, self._pairs[key], []
        n_before = len(counted)
        for pair in pairs:
            first, second = pair
            if isinstance(first, str) and isinstance(second, str):
                is_due, names = first in imagined or second in imagined, (first, second)
            else:
                names = getattr(first, "sha256", ""), getattr(second, "sha256", "")
                # A real clip may be too long to be sent.
                is_due = names[0] in imagined and names[1] in imagined
            if is_due:
                counted.add(names)
            else:
                real.append(pair)
        self.by_entry[entry] += len(counted) - n_before
        return real


class _ImaginedDerived(Derived):
    def __init__(self, store: Store, tracer: Tracer, imagined: set[str]) -> None:
        super().__init__(store, tracer)
        self._imagined = imagined

    def get(
        self,
        key: str,
        suffix: str,
        make: Callable[[], Record],
        now: bool = True,
        holds: Callable[[Record], bool] | None = None,
    ) -> Record:
        # One that is lost may have to be made again from answers that are only imagined.
        if key in self.store.notes:
            with suppress(FileNotFoundError):
                return super().get(key, suffix, make, now, holds)
        self._imagined.add(key)
        return {"blob": key + suffix, "seconds": None}

    def at_matched_loudness(self, speech: Media) -> Media:
        return speech if speech.sha256 in self._imagined else super().at_matched_loudness(speech)
