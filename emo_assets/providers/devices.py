"""Hands each worker a device of its own, through locks that die with their holder."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from emo_assets.providers.base import Stopped
from emo_assets.study.schema import Study

_POLL_SECONDS = 0.1


@contextmanager
def lease_device(study: Study, still_needed: Callable[[], bool]) -> Iterator[int | None]:
    """A free GPU's number. Without `gpus`, None: the CPU, which also takes one model at a time."""
    # A GPU is the host's, whichever study or user asks for it.
    shared = Path(tempfile.gettempdir())
    paths: dict[int | None, Path] = {gpu: shared / f"emo-gpu-{gpu}.lock" for gpu in study.gpus}
    paths = paths or {None: study.data_path / "locks" / f"cpu-{socket.gethostname()}.lock"}
    while still_needed():
        for device, path in paths.items():
            lock = FileLock(path, mode=0o666)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield device
            finally:
                lock.release()
            return
        time.sleep(_POLL_SECONDS)
    raise Stopped("not_needed")


def installed_gpus() -> dict[int, str]:
    query = ["nvidia-smi", "--query-gpu=index,name,memory.total", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return {}
    rows = (line.split(", ", 1) for line in listing.stdout.splitlines())
    return {int(index): description for index, description in rows}
