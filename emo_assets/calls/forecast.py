"""Which calls a run would make, found by walking the run's own code with imagined answers."""

from collections.abc import Callable
from contextlib import suppress

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call, Fault
from emo_assets.calls.derived import Derived
from emo_assets.calls.state import OK, State
from emo_assets.store.journal import Record
from emo_assets.store.store import Store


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
        self.derived = _ImaginedDerived(store, self.tracer)
        self._is_hopeful = is_hopeful
        self._expects = expects
        # By key, in the order in which they were first needed.
        self.calls: dict[str, Call] = {}

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        state, answers = super().ask(call, fault, tries)
        if not state.needs or not self._expects(call):
            return state, answers
        self.calls.setdefault(call.key, state.needs[0])
        speech = self.store.media(_imagined(call.key, ".wav")) if call.request.want_audio else None
        return OK, [*answers, Answer(f"(the answer to call {call.key})", speech)]

    def imagined_verdicts_decide(self) -> bool:
        return self._is_hopeful


class _ImaginedDerived(Derived):
    def get(
        self,
        key: str,
        suffix: str,
        make: Callable[[], Record],
        now: bool = True,
        holds: Callable[[Record], bool] | None = None,
    ) -> Record:
        # One that is lost may have to be made again from answers that are only imagined.
        with suppress(FileNotFoundError):
            if key in self.store.notes:
                return super().get(key, suffix, make, now, holds)
        return _imagined(key, suffix)


def _imagined(key: str, suffix: str) -> Record:
    return {"blob": key + suffix, "seconds": None}
