"""Keeps Python's garbage collector out of the way of a process that imports a great deal."""

import atexit
import gc


def collect_rarely() -> None:
    """At its defaults, it takes a third of the time of importing Dagster and of exiting."""
    gc.set_threshold(100_000, 20, 50)
    atexit.register(gc.freeze)
