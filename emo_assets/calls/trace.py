"""What some look-ups found, for whoever asked for them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from emo_assets.calls.call import Answer, Call

# A call's key and the number of one try; or the key of a derived value, and 0.
Attempt = tuple[str, int]


@dataclass
class Trace:
    # Whether the step that made an attempt is still at work, and will decode it.
    is_anothers: Callable[[Attempt], bool] = lambda attempt: False
    # Each call by its key, with its answers so far.
    calls: dict[str, tuple[Call, list[Answer]]] = field(default_factory=dict)
    # All that was looked for in vain.
    missed: list[Attempt] = field(default_factory=list)


class Tracer(threading.local):
    """The traces that are open in this thread."""

    def __init__(self) -> None:
        self._open: list[Trace] = []
        self._is_aside = False

    @contextmanager
    def tracing(self, trace: Trace | None = None) -> Iterator[Trace]:
        self._open.append(trace or Trace())
        try:
            yield self._open[-1]
        finally:
            self._open.pop()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For a look at the calls of other partitions, which are waited for and are not its own."""
        was_aside, self._is_aside = self._is_aside, True
        try:
            yield
        finally:
            self._is_aside = was_aside

    def found(self, call: Call, answers: list[Answer]) -> None:
        for trace in [] if self._is_aside else self._open:
            trace.calls[call.key] = call, answers

    def missed(self, attempt: Attempt) -> None:
        for trace in self._open:
            trace.missed.append(attempt)

    def is_anothers(self, attempt: Attempt) -> bool:
        return any(trace.is_anothers(attempt) for trace in self._open)
