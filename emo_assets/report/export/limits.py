"""What `emo verify` will spend on an archive that anyone may have made."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from emo_assets.errors import BAD_INPUT

RAISE_THEM = "If you trust its author, raise the limits with --limits-times."
_POLL_SECONDS = 0.05


class Limits(NamedTuple):
    file_mb: float = 1_000
    all_files_mb: float = 10_000
    line_mb: float = 16
    memory_mb: float = 4_000
    own_sql_seconds: float = 20
    seconds: float = 600

    def times(self, factor: float) -> "Limits":
        return Limits(*(limit * factor for limit in self))


class Watch:
    """Ends this process at a limit, since a query cannot always be interrupted."""

    def __init__(self, limits: Limits, scratch: Path) -> None:
        self._limits, self._scratch = limits, scratch
        self._own_sql_began: float | None = None
        self._began = time.monotonic()
        threading.Thread(target=self._watch, daemon=True).start()

    def own_sql_begins(self) -> None:
        self._own_sql_began = time.monotonic()

    def own_sql_ends(self) -> None:
        self._own_sql_began = None

    def _watch(self) -> None:
        while not (excess := self._excess()):
            time.sleep(_POLL_SECONDS)
        os.write(2, f"{excess} {RAISE_THEM}\n".encode())
        os._exit(BAD_INPUT)

    def _excess(self) -> str | None:
        limits, now, began = self._limits, time.monotonic(), self._own_sql_began
        if began and now - began > limits.own_sql_seconds:
            return f"its own SQL runs for over the limit of {limits.own_sql_seconds:g} s."
        if now - self._began > limits.seconds:
            return f"it takes over the limit of {limits.seconds:g} s."
        if psutil.Process().memory_info().rss > limits.memory_mb * 1e6:
            return f"it needs over the limit of {limits.memory_mb:,.0f} MB of memory."
        with suppress(FileNotFoundError):
            on_disk = sum(file.stat().st_size for file in self._scratch.rglob("*"))
            if on_disk > limits.all_files_mb * 1e6:
                return f"it needs over the limit of {limits.all_files_mb:,.0f} MB of disk."
        return None
