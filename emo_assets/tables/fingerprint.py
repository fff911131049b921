"""One hash of everything that the tables and the report are built from."""

import hashlib
from functools import cache
from pathlib import Path

from emo_assets import bundle
from emo_assets.pipeline.grid import Grid, Survey
from emo_assets.pipeline.stage import version_of
from emo_assets.pipeline.status import unanswered_entries
from emo_assets.records import digest
from emo_assets.store.files import sha256_of
from emo_assets.store.imports import imported_score_files, imported_verdict_files
from emo_assets.tables.own_sql import own_files


def fingerprint(grid: Grid, survey: Survey) -> str:
    return digest(
        _code_version(),
        str(grid.study.data_path),
        grid.study.model_dump(mode="json"),
        grid.study.wording.model_dump(mode="json"),
        repr(grid.dialogues),
        [(str(f), f.stat().st_mtime_ns, f.stat().st_size) for f in own_files(grid.study.sql_path)],
        [version_of(results) for results in survey.values()],
        len(grid.store.answers),
        len(grid.store.misses),
        max((error["at"] for error in grid.store.errors.values()), default=None),
        unanswered_entries(grid),
        sorted(vote["at"] for vote in grid.store.votes.values()),
        [(path.name, path.stat().st_size) for path in imported_verdict_files(grid.store)],
        list(map(sha256_of, imported_score_files(grid.store))),
    )


@cache
def _code_version() -> str:
    """An upgrade, or an edit to the SQL, rebuilds the tables. It never repeats a call."""
    files = {*Path(bundle.__file__).parent.rglob("*.*"), *bundle.SQL_DIR.rglob("*.*")}
    sources = (path for path in sorted(files) if path.is_file() and path.suffix != ".pyc")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
