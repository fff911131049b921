"""Hands each worker a device of its own, through locks that die with their holder."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from emo_assets.providers.base import Provider, Stopped
from emo_assets.providers.engine import Count, Engine, Site

_POLL_SECONDS = 0.1


class OnDevice(Engine):
    """An engine that needs a GPU of `gpus`, or the CPU, to itself. `site.gpu` says which."""

    replicas: Count = 1
    batch_size: Count = 1

    @contextmanager
    def open(self, site: Site, still_needed: Callable[[], bool]) -> Iterator[Provider]:
        with (
            lease_device(site, still_needed) as gpu,
            closing(self.connect(replace(site, gpu=gpu))) as provider,
        ):
            yield provider

    def is_free(self, site: Site) -> bool:
        one_try = iter([True, False])
        try:
            with lease_device(site, lambda: next(one_try)):
                return True
        except Stopped:
            return False

    def most_lanes(self, site: Site) -> int:
        return min(self.replicas, len(site.gpus) or 1)

    @property
    def most_per_batch(self) -> int:
        return self.batch_size


@contextmanager
def lease_device(site: Site, still_needed: Callable[[], bool]) -> Iterator[int | None]:
    """A free GPU's number. Without `gpus`, None: the CPU, which also takes one model at a time."""
    # A GPU is the host's, whichever study or user asks for it.
    shared = Path(tempfile.gettempdir())
    paths: dict[int | None, Path] = {gpu: shared / f"emo-gpu-{gpu}.lock" for gpu in site.gpus}
    paths = paths or {None: site.data_dir / "locks" / f"cpu-{socket.gethostname()}.lock"}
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
