"""The survey that follows a run, made while the report is written and a core is free."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emo_assets.db.results import FILE_NAME
from emo_assets.run.grid import Grid, Survey
from emo_assets.store.store import written_files
from emo_assets.study.schema import Study

_POLL_SECONDS = 0.1


class ClosingSurvey:
    """Enter it around a run. It begins when the tables are replaced, as the stages have ended."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._has_ended = threading.Event()
        self._worker = ThreadPoolExecutor(1)

    def __enter__(self) -> "ClosingSurvey":
        self._early = self._worker.submit(self._survey_after, self._tables())
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self._worker.shutdown(wait=False)

    def result(self) -> tuple[Grid, Survey]:
        """The study as it is now, and its cells if they are already known."""
        early = self._early.result()
        return early[1:] if early and early[0] == self._store() else (Grid(self._study), {})

    def _survey_after(self, old_tables: object) -> tuple[object, Grid, Survey] | None:
        while not self._has_ended.wait(_POLL_SECONDS):
            if self._tables() != old_tables:
                store, grid = self._store(), Grid(self._study)
                return store, grid, grid.survey()
        return None

    def _tables(self) -> object:
        return _stamps(self._study.data_path.glob(FILE_NAME))

    def _store(self) -> object:
        return _stamps(written_files(self._study.data_path))


def _stamps(files: Iterable[Path]) -> object:
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
