"""Packs a study, without its keys, its raters' names or this machine's paths."""

import hashlib
import json
import platform
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from emo_assets.archive.contents import FORMAT, MANIFEST, README, as_json, raw_file, table_file
from emo_assets.db.build import Source
from emo_assets.db.own_sql import own_files
from emo_assets.db.results import Results, identifier, open_results
from emo_assets.inputs.pool import pool_json
from emo_assets.providers.secrets import key_values
from emo_assets.run.grid import Grid, Survey
from emo_assets.stages.stage import Row
from emo_assets.study.schema import Study
from emo_assets.warehouse.publish import current_tables
from emo_assets.warehouse.raw import raw_sources

_PACKAGES = ("emo-assets", "duckdb", "evalica", "numpy", "pandas", "scipy")
_EXCLUDED = "raw.excluded_raters"


class _Archive:
    def __init__(self, file: zipfile.ZipFile, study: Study) -> None:
        self._file = file
        self.checksums: dict[str, str] = {}
        places = {
            str(study.data_path): "data",
            f"{study.file.parent}/": "",
            f"{Path.home()}/": "~/",
        }
        hidden = dict.fromkeys(key_values(study), "[key]") | places
        self._hidden = {as_json(text)[1:-1]: new for text, new in hidden.items() if len(text) > 2}

    def add(self, name: str, pieces: Iterable[bytes]) -> None:
        checksum = hashlib.sha256()
        with self._file.open(name, "w", force_zip64=True) as member:
            for piece in pieces:
                checksum.update(piece)
                member.write(piece)
        self.checksums[name] = checksum.hexdigest()

    def add_text(self, name: str, lines: Iterable[str]) -> None:
        self.add(name, (self.cleaned(line + "\n").encode(errors="replace") for line in lines))

    def cleaned(self, text: str) -> str:
        for private, public in self._hidden.items():
            text = text.replace(private, public)
        return text


def export_study(study: Study, file: Path, with_speech: bool) -> None:
    aside = file.with_name(f".{file.name}.tmp")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            current_tables(study) as (grid, survey),
            open_results(study.data_path) as results,
            zipfile.ZipFile(aside, "w", zipfile.ZIP_DEFLATED) as packed,
        ):
            archive = _Archive(packed, study)
            manifest = _add_study(archive, grid, survey, results)
            for path in _media(results) if with_speech else []:
                archive.add(archive.cleaned(path), [Path(path).read_bytes()])
            packed.writestr(
                MANIFEST, json.dumps(manifest | {"sha256": archive.checksums}, indent=1)
            )
        aside.replace(file)
    finally:
        aside.unlink(missing_ok=True)


def _add_study(archive: _Archive, grid: Grid, survey: Survey, results: Results) -> Row:
    study = grid.study
    aliases = dict(results.query("FROM intermediate.rater_aliases").rows)
    excluded = results.query("SELECT DISTINCT rater FROM staging.verdict_rows WHERE is_excluded")
    left_out = sorted(aliases[name] for (name,) in excluded.rows)

    def unnamed(row: Row, in_any_column: bool = False) -> str:
        columns = [c for c in row if isinstance(row[c], str) and (in_any_column or c == "rater")]
        return as_json(row | {column: aliases.get(row[column], row[column]) for column in columns})

    settings = study.model_dump(mode="json", exclude={"file"}) | {"exclude_raters": left_out}
    archive.add_text("README.txt", [README.strip()])
    archive.add_text("settings.json", [json.dumps(settings, ensure_ascii=False, indent=1)])
    archive.add_text("pool.json", [pool_json(grid.samples.values(), study.file.parent).strip()])
    sources = raw_sources(grid, survey)
    sources[_EXCLUDED] = Source({}, [{"rater": alias.lower()} for alias in left_out])
    for name, source in sources.items():
        archive.add_text(raw_file(name), map(unnamed, _rows_of(source)))
    own = {name for (name,) in results.query("SELECT name FROM meta.own_sql").rows}
    for (name,) in results.query("SHOW TABLES").rows:
        rows = results.stream(f"FROM {identifier(name)}")
        archive.add_text(table_file(name), (unnamed(row, f"main.{name}" in own) for row in rows))
    for sql in own_files(study.sql_path):
        archive.add(f"sql/{sql.parent.name}/{sql.name}", [sql.read_bytes()])
    return {
        "format": FORMAT,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "categories": grid.categories,
        "pool_columns": list(sources["raw.sample_attributes"].columns),
    }


def _rows_of(source: Source) -> Iterator[Row]:
    yield from map(dict, source.rows)
    for file in source.files:
        with file.open("rb") as lines:
            for line in lines:
                # The tables were built from these files, so a bad line is one that they skip.
                with suppress(ValueError):
                    yield dict(json.loads(line))


def _media(results: Results) -> Iterator[str]:
    found = results.query(
        "SELECT path FROM artifacts WHERE modality <> 'text' UNION SELECT audio_path FROM outputs "
        "UNION SELECT first_audio_path FROM verdicts UNION SELECT second_audio_path FROM verdicts"
    )
    return iter(sorted(path for (path,) in found.rows if path and Path(path).is_file()))
