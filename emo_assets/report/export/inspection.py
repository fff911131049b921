"""Rebuilds the tables of an export from its raw rows, and compares. `verify.py` runs it.

The rebuilt tables alone say which tables and columns the export must hold.
"""

import hashlib
import json
import re
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from emo_assets.errors import BAD_INPUT, InputError, WorkLeft
from emo_assets.pipeline.judge.parsing import parse_ruling, parse_scores
from emo_assets.pipeline.stage import Row
from emo_assets.pool.labels import category_in
from emo_assets.report.export.comparison import difference
from emo_assets.report.export.contents import (
    ABOUT,
    FORMAT,
    MANIFEST,
    REPORT,
    as_json,
    raw_file,
    rebuild,
    table_file,
)
from emo_assets.report.export.limits import RAISE_THEM, Limits, Watch
from emo_assets.report.export.verify import Verification
from emo_assets.store.database import Database, identifier, open_database
from emo_assets.store.files import sha256_of
from emo_assets.tables.own_sql import own_problems
from emo_assets.tables.raw import RAW_TABLES

_OWN_SQL = re.compile(r"sql/(marts|checks)/\w[\w -]*\.\w+", re.ASCII)
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
_RULINGS = """
SELECT raw_reply, list(axis), list(verdict)
FROM (
    SELECT call_key, raw_reply, axis, verdict FROM verdicts WHERE source = 'study'
    UNION SELECT call_key, raw_reply, axis, verdict FROM variant_verdicts
    UNION SELECT call_key, raw_reply, 'tone', verdict FROM tone_verdicts
)
WHERE verdict IS NOT NULL AND raw_reply IS NOT NULL
GROUP BY call_key, raw_reply
"""
_SCORES = """
SELECT raw_reply, list(axis), list(score::INTEGER::TEXT)
FROM (SELECT DISTINCT call_key, raw_reply, axis, score FROM scores WHERE source = 'study')
WHERE score IS NOT NULL
GROUP BY call_key, raw_reply
"""
_LABELS = "SELECT text, variant, label FROM outputs WHERE status = 'ok' AND label IS NOT NULL"
# Only two identical replies get a verdict without a judge.
_BASELESS = """
SELECT count(*)
FROM (
    SELECT verdict, raw_reply, first_score FROM verdicts WHERE source = 'study'
    UNION ALL SELECT verdict, raw_reply, first_score FROM variant_verdicts
    UNION ALL SELECT verdict, raw_reply, fitting_score FROM tone_verdicts
)
WHERE raw_reply IS NULL AND first_score <> 0.5
"""


class Export:
    """A zip file, read within limits."""

    def __init__(self, packed: zipfile.ZipFile, limits: Limits) -> None:
        self._packed, self._limits = packed, limits
        members = [member for member in packed.infolist() if not member.is_dir()]
        self.names = [member.filename for member in members]
        for member in members:
            most = limits.line_mb if member.filename == MANIFEST else limits.file_mb
            _refuse_over(most, member.file_size, member.filename)
        _refuse_over(limits.all_files_mb, sum(m.file_size for m in members), "its content")
        self.manifest = json.loads(packed.read(MANIFEST))
        if self.manifest["format"] != FORMAT:
            made_by = self.manifest["versions"]["emo-assets"]
            raise InputError(
                f"made by emo-assets {made_by}, which defines the tables otherwise. Verify it "
                "with that version, or export its study again."
            )

    def changed_files(self) -> Iterator[str]:
        checksums, counts = self.manifest["sha256"], Counter(self.names)
        yield from (f"{name} is missing." for name in sorted(checksums.keys() - counts.keys()))
        for name, count in sorted(counts.items()):
            if count > 1:
                yield f"{name} is there {count} times."
            with self._packed.open(name) as member:
                checksum = hashlib.sha256()
                for piece in iter(lambda: member.read(1 << 20), b""):
                    checksum.update(piece)
            if name != MANIFEST and checksum.hexdigest() != checksums.get(name):
                yield f"{name} was changed or added after the export."

    def lines(self, name: str) -> Iterator[bytes]:
        with self._packed.open(name) as member:
            while line := member.readline(int(self._limits.line_mb * 1e6) + 1):
                _refuse_over(self._limits.line_mb, len(line), f"a line of {name}")
                yield line

    def rows(self, name: str) -> Iterator[Row]:
        return (json.loads(line, object_pairs_hook=_once_each) for line in self.lines(name))

    def unpack(self, folder: Path) -> None:
        for name in [*map(raw_file, RAW_TABLES), *filter(_OWN_SQL.fullmatch, self.names)]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as copy:
                copy.writelines(self.lines(name))


def _refuse_over(most_mb: float, size: int, what: str) -> None:
    if size > most_mb * 1e6:
        raise InputError(f"{what} is over the limit of {most_mb:,g} MB. {RAISE_THEM}")


def _once_each(pairs: list[tuple[str, Any]]) -> Row:
    """Readers disagree on which of two values under one name counts."""
    if len(row := dict(pairs)) < len(pairs):
        raise ValueError("a row names a column twice")
    return row


def inspect(export: Export, folder: Path, watch: Watch) -> Verification:
    problems = list(export.changed_files())
    export.unpack(folder)
    try:
        rebuild(folder, export.manifest["pool_columns"], watch.own_sql_begins)
    except WorkLeft as error:
        why = str(error).replace("were not replaced", "cannot be built").replace(f"{folder}/", "")
        return Verification("No table was rebuilt.", [*problems, f"From its raw rows, {why}"], [])
    watch.own_sql_ends()
    with open_database(folder) as database:
        n_tables, wrong = len(database.query("SHOW TABLES").rows), wrong_tables(export, database)
        n_replies, n_misread = _read_again(database, export.manifest["categories"])
        # Wrong tables say enough, and take less time.
        if not problems and not wrong and not n_misread:
            problems += wrong_pages(export, database, folder / REPORT)
    problems += [problem.replace(f"{folder}/", "") for problem in wrong.values()]
    if n_misread:
        problems.append(f"{n_misread} verdicts or labels are not what their raw reply says.")
    made_by = export.manifest["versions"]["emo-assets"]
    if problems and made_by != version("emo-assets"):
        problems.append(f"It was made by emo-assets {made_by}. Verify it with that version.")
    done = (
        f"{n_tables} tables and the report were rebuilt, and {n_replies:,} raw replies read again."
    )
    return Verification(done, problems, list(wrong))


def wrong_tables(export: Export, database: Database) -> dict[str, str]:
    built = {table_file(name): name for (name,) in database.query("SHOW TABLES").rows}
    unbuilt, wrong = own_problems(database), {}
    for file in export.names:
        if file.lower().startswith("tables") and file not in built:
            name = Path(file).stem
            wrong[name] = f"{name} could not be rebuilt. {unbuilt.get(f'main.{name}', '')}".strip()
    for file, name in built.items():
        rebuilt = (json.loads(as_json(row)) for row in database.stream(f"FROM {identifier(name)}"))
        if file not in export.names:
            wrong[name] = f"The table {name} is missing."
        elif found := difference(export.rows(file), rebuilt):
            wrong[name] = f"{name} differs: {found}."
    return wrong


def wrong_pages(export: Export, database: Database, folder: Path) -> list[str]:
    """A PDF is held to its checksum alone, and so is an SVG from another matplotlib."""
    from emo_assets.report.about import About
    from emo_assets.report.page_data import PackedMedia
    from emo_assets.report.site import write_report

    about, names = About(**json.loads(b"".join(export.lines(ABOUT)))), set(export.names)
    write_report(database, about, folder, PackedMedia(names.__contains__), draws_pdf=False)
    made = {f"{REPORT}/{file.relative_to(folder).as_posix()}": file for file in folder.rglob("*.*")}
    given = {name for name in names if name.lower().startswith(REPORT)}
    is_same_pen = export.manifest["versions"]["matplotlib"] == version("matplotlib")
    wrong = made.keys() ^ given
    for name in made.keys() & given:
        is_compared = not name.endswith(".pdf" if is_same_pen else (".pdf", ".svg"))
        if is_compared and sha256_of(made[name]) != export.manifest["sha256"][name]:
            wrong.add(name)
    return [f"{name} is not what the tables give." for name in sorted(wrong)]


def _read_again(database: Database, categories: Mapping[str, Mapping[str, str]]) -> tuple[int, int]:
    """How many replies there are to parse, and how many do not give what the tables say."""
    holds = []
    for text, variant, label in database.query(_LABELS).rows:
        holds.append(category_in(text or "", categories[variant]) == label)
    for sql, parse in ((_RULINGS, parse_ruling), (_SCORES, parse_scores)):
        for reply, axes, choices in database.query(sql).rows:
            ruling = parse(reply or "", axes)
            holds.append(ruling is not None and [ruling.choices[axis] for axis in axes] == choices)
    [(n_baseless,)] = database.query(_BASELESS).rows
    return len(holds), holds.count(False) + n_baseless


def main(file: Path, folder: Path, limits: Limits) -> None:
    try:
        with zipfile.ZipFile(file) as packed:
            watch = Watch(limits, folder)
            outcome = inspect(Export(packed, limits), folder, watch)
        (folder / "outcome.json").write_text(json.dumps(outcome))
        return
    except InputError as error:
        refusal = str(error)
    except RecursionError:
        refusal = "it is nested too deeply to be an export of `emo export`."
    except (*_UNREADABLE, *_MALFORMED) as error:
        refusal = f"not a whole export of `emo export` ({error})."
    sys.stderr.buffer.write(" ".join(refusal.split()).encode(errors="replace"))
    sys.exit(BAD_INPUT)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Limits().times(float(sys.argv[3])))
