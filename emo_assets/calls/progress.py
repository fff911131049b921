"""Progress lines, on stderr so that results can be piped."""

import sys
import time

_SECONDS_BETWEEN_LINES = 5


def say(line: str) -> None:
    # Models' and servers' words pass through here, and must not steer the terminal.
    sys.stderr.write("".join(c if c.isprintable() or c == "\n" else " " for c in line) + "\n")
    sys.stderr.flush()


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

    def tell(self) -> None:
        if self._told < self._done:
            self._told, self._last_line = self._done, time.monotonic()
            seconds = self._last_line - self._started
            say(f"{self._label}: {self._done}/{self._total} in {seconds:.0f} s")
