"""Packs what a study uses, checks the result as its reader will, and only then writes it."""

import json
import platform
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from emo_assets.errors import WorkLeft
from emo_assets.names import without_folders
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.raters import excluded_raters
from emo_assets.pipeline.stage import Row
from emo_assets.pool.writing import pool_json
from emo_assets.progress import doing
from emo_assets.report.about import About, about_study
from emo_assets.report.export.cleaning import Cleaner
from emo_assets.report.export.comparison import difference
from emo_assets.report.export.contents import (
    ABOUT,
    FORMAT,
    MANIFEST,
    README,
    REPORT,
    as_json,
    raw_file,
    rebuild,
    table_file,
)
from emo_assets.report.export.in_use import InUse, settings_in_use
from emo_assets.report.export.verify import verify_export
from emo_assets.report.page_data import PackedMedia
from emo_assets.report.site import write_report
from emo_assets.store.database import FILE_NAME, Database, identifier, open_database
from emo_assets.store.files import sha256_of
from emo_assets.study.schema import Study
from emo_assets.tables.build import Source
from emo_assets.tables.graph import table_graph
from emo_assets.tables.own_sql import load_own, own_files, own_problems
from emo_assets.tables.publish import current_tables
from emo_assets.tables.raw import IMPORTED_SCORES, IMPORTED_VERDICTS, REQUESTS, raw_sources

_PACKAGES = ("emo-assets", "duckdb", "evalica", "matplotlib", "numpy", "pandas", "scipy")
_OF_CALLS = ("raw.calls", "raw.lost_calls", REQUESTS)
_TABLES_OF_CALLS = ("calls", "cost")
# What an importer typed, where a rater's name may stand among other words.
_FREE_COLUMNS = ("judge", "reason", "detail", "raw_reply")
_FREE_SETTINGS = ("name", "note")
# The study's own data is trusted, however large it is.
_OWN_LIMITS_TIMES = 100


@doing("Packing the study")
def export_study(study: Study, file: Path, with_speech: bool) -> list[str]:
    """Returns a warning for each of the user's SQL files that it left out."""
    aside = file.with_name(f".{file.name}.tmp")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".export-") as scratch:
            warnings = _pack_and_check(study, Path(scratch), aside, with_speech)
        aside.replace(file)
    finally:
        aside.unlink(missing_ok=True)
    return warnings


def _pack_and_check(study: Study, folder: Path, file: Path, with_speech: bool) -> list[str]:
    with current_tables(study) as (grid, survey), open_database(study.data_path) as database:
        in_use, sources = InUse(grid), raw_sources(grid, survey)
        cleaner = Cleaner(grid, (side.text or "" for side in in_use.removed_replies))
        _write_study(folder, grid, cleaner)
        for name, source in sources.items():
            _write(folder / raw_file(name), _raw_lines(name, source, in_use.keys, cleaner))
        manifest = _manifest(grid, sources)
        rebuild(folder, manifest["pool_columns"])
        with open_database(folder) as rebuilt:
            _refuse_other_numbers(database, rebuilt)
            left_out = set(own_problems(rebuilt))
            for (name,) in rebuilt.query("SHOW TABLES").rows:
                rows = rebuilt.stream(f"FROM {identifier(name)}")
                _write(folder / table_file(name), map(as_json, rows))
        removed = {str(side.audio.path) for side in in_use.removed_replies if side.audio}
        named = list(map(cleaner.cleaned, _media(database)))

    def file_of(name: str) -> Path:
        return study.data_path / name.removeprefix("data/")

    def is_packed(name: str) -> bool:
        return with_speech and str(file_of(name)) not in removed and file_of(name).is_file()

    own = {query.name: query.file for query in load_own(folder / "sql", table_graph())}
    warnings = []
    while True:
        for name in sorted(left_out):
            own[name].unlink()
            (folder / table_file(name.removeprefix("main."))).unlink(missing_ok=True)
            warnings.append(
                f"{own.pop(name).name} is left out, as a reader could not rebuild it from the "
                "export. SQL that is exported reads no file, and gives the same rows every time."
            )
        shown = _write_report(study, folder, cleaner, own.keys(), PackedMedia(is_packed))
        media = {name: file_of(name) for name in sorted({*filter(is_packed, named), *shown})}
        _pack(folder, media, manifest, file)
        outcome = verify_export(file, _OWN_LIMITS_TIMES)
        if not outcome.problems:
            return warnings
        if not (left_out := {f"main.{name}" for name in outcome.wrong_tables} & own.keys()):
            raise WorkLeft(f"no export was written, as it fails its check: {outcome.problems[0]}")


def _write_report(
    study: Study, folder: Path, cleaner: Cleaner, own_tables: Collection[str], media: PackedMedia
) -> list[str]:
    """From the rebuilt tables, which hold nothing private. Returns the media that it shows."""
    shutil.rmtree(folder / REPORT, ignore_errors=True)
    with open_database(folder) as rebuilt:
        fields = cleaner.cleaned(about_study(study, rebuilt).model_dump())
        fields |= {name: cleaner.cleaned(fields[name], of_names=True) for name in ("title", "note")}
        fields["own_tables"] = [
            name for name in fields["own_tables"] if f"main.{name}" in own_tables
        ]
        _write(folder / ABOUT, [json.dumps(fields, ensure_ascii=False, indent=1)])
        write_report(rebuilt, About(**fields), folder / REPORT, media)
    return media.shown


def _write(file: Path, lines: Iterable[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as written:
        written.writelines(f"{line}\n".encode(errors="replace") for line in lines)


def _write_study(folder: Path, grid: Grid, cleaner: Cleaner) -> None:
    study = grid.study
    settings = cleaner.cleaned(settings_in_use(study))
    for name in _FREE_SETTINGS:
        settings[name] = cleaner.cleaned(settings[name], of_names=True)
    excluded = excluded_raters(grid.store, study)
    settings["exclude_raters"] = sorted(cleaner.pseudonyms[name] for name in excluded)
    dialogues = pool_json(grid.dialogues.values(), study.file.parent)
    pool = cleaner.cleaned(json.loads(dialogues, object_hook=_without_recordings_folder))
    _write(folder / "README.txt", [README.strip()])
    for name, value in (("settings.json", settings), ("pool.json", pool)):
        _write(folder / name, [json.dumps(value, ensure_ascii=False, indent=1)])
    for sql in own_files(study.sql_path):
        text = sql.read_text("utf-8-sig", errors="replace").rstrip("\n")
        name, text = cleaner.cleaned([sql.name, text], of_names=True)
        _write(folder / "sql" / sql.parent.name / name, [text])


def _without_recordings_folder(row: Row) -> Row:
    """For a recording outside the study."""
    return row | {"audio": without_folders(row["audio"])} if row.get("audio") else row


def _raw_lines(name: str, source: Source, keys: Collection[str], cleaner: Cleaner) -> Iterator[str]:
    for row in _rows_of(source):
        if name in _OF_CALLS and row.get("key") not in keys:
            continue
        public = cleaner.cleaned(row)
        if row.get("rater") is not None:
            public["rater"] = cleaner.pseudonyms[row["rater"]]
        for column in _FREE_COLUMNS if name in (IMPORTED_VERDICTS, IMPORTED_SCORES) else ():
            public[column] = cleaner.cleaned(row.get(column), of_names=True)
        yield as_json(public)


def _rows_of(source: Source) -> Iterator[Row]:
    yield from map(dict, source.rows)
    for file in source.files:
        with file.open("rb") as lines:
            for line in lines:
                # The tables were built from these files, so a bad line is one that they skip.
                with suppress(ValueError):
                    yield dict(json.loads(line))


def _refuse_other_numbers(own: Database, rebuilt: Database) -> None:
    """What was taken out must not have moved a number."""
    for table in table_graph().tables:
        schema, _, name = table.name.partition(".")
        is_whole = schema == "main" and name not in _TABLES_OF_CALLS
        if is_whole and (found := difference(_numbers(rebuilt, name), _numbers(own, name))):
            raise WorkLeft(f"no export was written, as its {name} is not the study's: {found}.")


def _numbers(database: Database, table: str) -> Iterator[Row]:
    for row in database.stream(f"FROM {identifier(table)}"):
        yield {name: value for name, value in row.items() if isinstance(value, int | float)}


def _manifest(grid: Grid, sources: Mapping[str, Source]) -> Row:
    return {
        "format": FORMAT,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "categories": {variant: grid.options(variant) for variant in grid.study.variants},
        "pool_columns": list(sources["raw.sample_attributes"].columns),
    }


def _pack(folder: Path, media: Mapping[str, Path], manifest: Row, file: Path) -> None:
    written = (path for path in sorted(folder.rglob("*")) if path.is_file())
    members = {path.relative_to(folder).as_posix(): path for path in written}
    del members[FILE_NAME]
    checksums = {}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name, path in (members | dict(media)).items():
            packed.write(path, name)
            checksums[name] = sha256_of(path)
        packed.writestr(MANIFEST, json.dumps(manifest | {"sha256": checksums}, indent=1))


def _media(database: Database) -> Iterator[str]:
    found = database.query(
        "SELECT path FROM artifacts WHERE modality <> 'text' UNION SELECT audio_path FROM outputs "
        "UNION SELECT first_audio_path FROM verdicts UNION SELECT second_audio_path FROM verdicts "
        "UNION SELECT audio_path FROM scores UNION SELECT first_audio_path FROM tone_verdicts"
    )
    return (path for (path,) in found.rows if path)
