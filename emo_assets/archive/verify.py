"""Rebuilds the tables of an export from its raw rows, and compares."""

import hashlib
import json
import math
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from emo_assets.archive.contents import FORMAT, MANIFEST, as_json, raw_file
from emo_assets.db.build import Source, build
from emo_assets.db.lineage import columns
from emo_assets.db.own_sql import load_own, own_problems
from emo_assets.db.results import Results, identifier, open_results
from emo_assets.errors import InputError
from emo_assets.judging.labels import parse_label
from emo_assets.judging.verdicts import parse_ruling
from emo_assets.stages.stage import Row
from emo_assets.warehouse.graph import sql_functions, table_graph
from emo_assets.warehouse.raw import RAW_TABLES

_UNPACKED = re.compile(r"(raw|sql/marts|sql/checks)/\w[\w -]*\.\w+", re.ASCII)
_TOLERANCE = 1e-6
_RULINGS = """
SELECT raw_reply, list(axis), list(verdict)
FROM (
    SELECT call_key, raw_reply, axis, verdict FROM verdicts WHERE source = 'study'
    UNION SELECT call_key, raw_reply, axis, verdict FROM variant_verdicts
)
WHERE verdict IS NOT NULL AND raw_reply IS NOT NULL
GROUP BY call_key, raw_reply
"""
_LABELS = "SELECT text, label FROM outputs WHERE status = 'ok' AND label IS NOT NULL"


class Outcome(NamedTuple):
    summary: str
    problems: list[str]


def verify_export(file: Path) -> Outcome:
    try:
        with zipfile.ZipFile(file) as packed, tempfile.TemporaryDirectory() as scratch:
            return _verify(packed, Path(scratch))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file}: not a whole export of `emo export` ({error}).") from None


def _verify(packed: zipfile.ZipFile, folder: Path) -> Outcome:
    manifest = json.loads(packed.read(MANIFEST))
    if manifest["format"] != FORMAT:
        raise InputError(f"{packed.filename}: made by a newer emo-assets. Upgrade to verify it.")
    problems = list(_changed_files(packed, manifest["sha256"]))
    _rebuild(packed, manifest["pool_columns"], folder)
    tables = [Path(name).stem for name in packed.namelist() if re.match(r"tables/.", name)]
    with open_results(folder) as results:
        unbuilt = own_problems(results)
        built = {name for (name,) in results.query("SHOW TABLES").rows}
        for name in tables:
            if name not in built:
                why = unbuilt.get(f"main.{name}", "").removeprefix(f"{folder}/")
                problems.append(f"{name} could not be rebuilt. {why}".strip())
                continue
            with packed.open(f"tables/{name}.jsonl") as lines:
                expected = list(map(json.loads, lines))
            if difference := _difference(expected, results.dicts(f"FROM {identifier(name)}")):
                problems.append(f"{name} differs: {difference}.")
        n_replies, n_misread = _read_again(results, manifest["categories"])
    if n_misread:
        problems.append(f"{n_misread} verdicts or labels are not what their raw reply says.")
    if problems and not _is_same_version(manifest):
        made_by = manifest["versions"]["emo-assets"]
        problems.append(f"It was made by emo-assets {made_by}. Verify it with that version.")
    done = f"{len(tables)} tables were rebuilt, and {n_replies:,} raw replies read again."
    return Outcome(done, problems)


def _is_same_version(manifest: Row) -> bool:
    return manifest["versions"]["emo-assets"] == version("emo-assets")


def _changed_files(packed: zipfile.ZipFile, checksums: dict[str, str]) -> Iterator[str]:
    present = {name for name in packed.namelist() if not name.endswith("/")} - {MANIFEST}
    yield from (f"{name} is missing." for name in sorted(checksums.keys() - present))
    for name in sorted(present):
        if hashlib.sha256(packed.read(name)).hexdigest() != checksums.get(name):
            yield f"{name} was changed or added after the export."


def _rebuild(packed: zipfile.ZipFile, pool_columns: Sequence[str], folder: Path) -> None:
    for name in filter(_UNPACKED.fullmatch, packed.namelist()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with packed.open(name) as member, (folder / name).open("wb") as copy:
            shutil.copyfileobj(member, copy)
    further = {"raw.sample_attributes": dict.fromkeys(pool_columns, "VARCHAR")}
    sources = {
        name: Source(
            columns(raw.columns) | further.get(name, {}),
            files=[file] if (file := folder / raw_file(name)).exists() else [],
        )
        for name, raw in RAW_TABLES.items()
    }
    own = load_own(folder / "sql", table_graph())
    build(folder, table_graph(), sources, sql_functions(), "", own, is_foreign=True)


def _difference(expected: list[Row], rebuilt: list[Row]) -> str | None:
    """On the export's columns, and in any order of rows."""
    if len(expected) != len(rebuilt):
        return f"{len(expected):,} rows in the export, and {len(rebuilt):,} rebuilt"
    names = list(expected[0]) if expected else []

    def place(row: Row) -> tuple[str, list[float]]:
        values = [row.get(name) for name in names]
        numbers = [value for value in values if isinstance(value, float)]
        return as_json([0.0 if isinstance(value, float) else value for value in values]), numbers

    as_written = (json.loads(as_json(row)) for row in rebuilt)
    for one, other in zip(sorted(expected, key=place), sorted(as_written, key=place), strict=True):
        for name in (name for name in names if not _equal(one.get(name), other.get(name))):
            was, now = (repr(row.get(name))[:80] for row in (one, other))
            return f"{name} is {was} in the export, and {now} rebuilt"
    return None


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        is_close = math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        return is_close or (math.isnan(one) and math.isnan(other))
    return one == other


def _read_again(results: Results, categories: Sequence[str]) -> tuple[int, int]:
    """How many replies there are to parse, and how many do not give what the tables say."""
    holds = [
        parse_label(text or "", categories) == label for text, label in results.query(_LABELS).rows
    ]
    for reply, axes, verdicts in results.query(_RULINGS).rows:
        ruling = parse_ruling(reply, axes)
        holds.append(ruling is not None and [ruling.choices[axis] for axis in axes] == verdicts)
    return len(holds), holds.count(False)
