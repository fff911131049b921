"""The event through which Dagster tells a step's process to stop.

`multiprocessing.Event.set` waits until every process that slept on the event has woken, and so
for ever if one has died. A Ctrl-C reaches the steps and their parent together, and can end a step
between Dagster's look at it and that call.
"""

import multiprocessing
from multiprocessing import synchronize
from typing import Any


class NeverBlockingEvent(synchronize.Event):
    """A semaphore whose count is the flag. Dagster insists on the base class."""

    def __init__(self, context: Any) -> None:
        self._count = context.Semaphore(0)

    def set(self) -> None:
        self._count.release()

    def clear(self) -> None:
        while self._count.acquire(False):
            pass

    def is_set(self) -> bool:
        return self.wait(0)

    def wait(self, timeout: float | None = None) -> bool:
        is_set = self._count.acquire(True, timeout)
        if is_set:
            self._count.release()
        return is_set


def stop_steps_without_blocking(start_method: str) -> None:
    """Dagster's executor takes its events from the context of its start method."""
    context: Any = multiprocessing.get_context(start_method)
    context.Event = lambda: NeverBlockingEvent(context)
