"""Progress lines, on stderr so that results can be piped."""

import sys
import threading
import time

_SECONDS_BETWEEN_LINES = 5


def say(line: str) -> None:
    # Models' and servers' words pass through here, and must not steer the terminal.
    sys.stderr.write("".join(c if c.isprintable() or c == "\n" else " " for c in line) + "\n")
    sys.stderr.flush()


class Meter:
    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._started = self._last_line = time.monotonic()
        self._counting = threading.Lock()
        say(f"{label}: {total} to do")

    def tick(self) -> None:
        with self._counting:
            self._done += 1
            now = time.monotonic()
            if self._done == self._total or now - self._last_line >= _SECONDS_BETWEEN_LINES:
                self._last_line = now
                say(f"{self._label}: {self._done}/{self._total} in {now - self._started:.0f} s")
