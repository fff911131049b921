"""Lets the steps of a run work side by side, each on what the steps above it have finished.

A step releases its children as it begins, and holds a lock until it has ended.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from emo_assets.pipeline.stage import Asset
from emo_assets.records import digest
from emo_assets.study.schema import Study

_POLL_SECONDS = 0.1


class Overlap:
    def __init__(self, study: Study, run_id: str) -> None:
        self._folder = study.data_path / "locks"
        self._run_id = run_id

    @contextmanager
    def working_on(self, assets: Iterable[Asset]) -> Iterator[None]:
        with ExitStack() as held:
            for path in map(self._path, assets):
                held.enter_context(FileLock(path))
                held.callback(path.unlink, missing_ok=True)
            yield

    def is_at_work(self, assets: Iterable[Asset]) -> bool:
        """The system frees the lock of a step that was killed."""
        for path in filter(Path.exists, map(self._path, assets)):
            try:
                with FileLock(path).acquire(blocking=False):
                    # Its step has ended, and this look may have made the file again.
                    path.unlink(missing_ok=True)
            except Timeout:
                return True
        return False

    def wait_for(self, assets: Iterable[Asset]) -> None:
        for asset in assets:
            while self.is_at_work([asset]):
                time.sleep(_POLL_SECONDS)

    def _path(self, asset: Asset) -> Path:
        return self._folder / f"step-{digest(self._run_id, asset.path)}.lock"
