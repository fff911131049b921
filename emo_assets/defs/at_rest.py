"""Tells a finished study that nothing has touched, without the seconds of importing Dagster."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from emo_assets.defs.environment import dagster_home
from emo_assets.defs.private import RECORD_FILES
from emo_assets.pipeline.grid import Grid, Survey
from emo_assets.pipeline.stage import is_settled
from emo_assets.records import digest
from emo_assets.store.database import FILE_NAME
from emo_assets.study.schema import Study
from emo_assets.tables.fingerprint import fingerprint


@dataclass(frozen=True)
class RunEnd:
    """The study after `emo run`, and the error of each step that broke."""

    grid: Grid
    survey: Survey
    errors: Sequence[str] = ()


def mark_at_rest(outcome: RunEnd, version: str) -> None:
    """Once Dagster's records, the tables and the report all show these results, and are closed."""
    study = outcome.grid.study
    # A cluster's records are in Postgres, where no file shows that they have changed.
    if not study.cluster and all(map(is_settled, outcome.survey.values())):
        _mark(study).write_text(f"{_files(study)} {version}")


def still_at_rest(grid: Grid) -> RunEnd | None:
    with suppress(FileNotFoundError):
        files, _, version = _mark(grid.study).read_text(errors="replace").partition(" ")
        if files == _files(grid.study):
            survey = grid.survey()
            if all(map(is_settled, survey.values())) and version == fingerprint(grid, survey):
                return RunEnd(grid, survey)
    return None


def _mark(study: Study) -> Path:
    return study.data_path / "locks" / "at-rest"


def _files(study: Study) -> str:
    files = [study.data_path / FILE_NAME, study.data_path / "report" / "index.html"]
    for pattern in RECORD_FILES:
        files += sorted(dagster_home(study).glob(pattern))
    stats = [(str(file), file.stat()) for file in files]
    return digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])
