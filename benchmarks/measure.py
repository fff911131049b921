"""Wall time and peak memory of a command."""

import contextlib
import subprocess
import tempfile
import threading
import time
from typing import Any, NamedTuple

import psutil

_SECONDS_BETWEEN_SAMPLES = 0.5


class Line(NamedTuple):
    work: str
    here: str
    beside: str = ""
    result: str = ""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def cost_of(*command: object, weighs: bool = False, **options: Any) -> Cost:
    """Memory is the proportional set size of the whole process tree, so forks count once.

    Reading it slows the command, so it is read only with `weighs`.
    """
    peak, ended = 0, threading.Event()

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        while weighs and not ended.wait(_SECONDS_BETWEEN_SAMPLES):
            with contextlib.suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in tree))

    with tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        with subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, **options
        ) as process:
            threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
            code = process.wait()
            seconds = time.monotonic() - started
            ended.set()
        log.seek(0)
        output = log.read()
    if code:
        raise RuntimeError(f"{command} ended with {code}:\n{output[-3000:]}")
    return Cost(seconds, peak / 1e9, output)
