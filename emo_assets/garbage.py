"""Keeps Python's garbage collector out of the way of a process that imports a great deal."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """At its defaults, it takes a third of the time of importing Dagster and of exiting."""
    gc.set_threshold(100_000, 20, 50)
    atexit.register(gc.freeze)


@contextmanager
def frozen_heap() -> Iterator[None]:
    """statsmodels collects at every call, and would walk all of a study's cells each time."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
