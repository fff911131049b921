"""Progress lines, on stderr so that results can be piped."""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")

_SECONDS_BEFORE_FIRST_LINE = 1.5
_SECONDS_BETWEEN_LINES = 5
_SECONDS_OF_SILENCE = 15
_POLL_SECONDS = 0.25


def say(line: str) -> None:
    # Models' and servers' words pass through here, and must not steer the terminal.
    sys.stderr.write("".join(c if c.isprintable() or c == "\n" else " " for c in line) + "\n")
    sys.stderr.flush()


@dataclass(eq=False)
class Activity:
    label: str
    total: int = 0
    done: int = 0

    @property
    def line(self) -> str:
        return f"{self.label}: {self.done:,}/{self.total:,}" if self.total else f"{self.label}..."


# Of this process, the innermost last.
_activities: list[Activity] = []


@contextmanager
def doing(label: str, total: int = 0) -> Iterator[Activity]:
    """It is named only if it is still going on when a line is due, and the process is watched."""
    _activities.append(activity := Activity(label, total))
    try:
        yield activity
    finally:
        _activities.remove(activity)


def counted(label: str, items: Collection[Item]) -> Iterator[Item]:
    with doing(label, len(items)) as activity:
        for item in items:
            yield item
            activity.done += 1


@cache
def watch() -> None:
    """From now on, this process says what it is `doing`. Quick work stays silent."""

    def tell() -> None:
        time.sleep(_SECONDS_BEFORE_FIRST_LINE)
        while True:
            innermost = _activities[-1:]
            for activity in innermost:
                say(activity.line)
            time.sleep(_SECONDS_BETWEEN_LINES if innermost else _POLL_SECONDS)

    threading.Thread(target=tell, daemon=True).start()


class Meter:
    """Its total grows as further calls become possible."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._total = self._done = self._told = 0
        self._started = self._last_line = time.monotonic()

    def add(self, count: int) -> None:
        if not self._total:
            say(f"{self._label}: {count} to do")
        self._total += count

    def tick(self) -> None:
        self._done += 1
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self.tell()

    def wait(self) -> None:
        """A model may load, or wait for its device, for minutes."""
        if time.monotonic() - self._last_line >= _SECONDS_OF_SILENCE:
            self._say(", waiting")

    def tell(self) -> None:
        if self._told < self._done:
            self._say()

    def _say(self, ending: str = "") -> None:
        self._told, self._last_line = self._done, time.monotonic()
        seconds = self._last_line - self._started
        say(f"{self._label}: {self._done}/{self._total} in {seconds:.0f} s{ending}")
