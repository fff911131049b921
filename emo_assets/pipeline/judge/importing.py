"""Adds outside verdicts to the store."""

import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from emo_assets.errors import InputError
from emo_assets.names import lookalikes
from emo_assets.pipeline.judge.verdict_files import ImportedVerdict, read_verdicts
from emo_assets.progress import doing
from emo_assets.store.files import write_atomically
from emo_assets.store.imports import STEM_CHARACTERS, Source, Sources, verdicts_folder
from emo_assets.store.migrate import open_store
from emo_assets.study.schema import Study

_QUESTION = ("judge", "sample_id", "variant", "axis", "rater", "first_model", "second_model")
_NAMED = {"judge": "judge", "axis": "axis", "variant": "variant", "rater": "rater"}
_NAMED |= dict.fromkeys(("first_model", "second_model"), "model")
_TO_COUNT = "If it is another round of judging, import it again with --repeat."

Rows = Counter[bytes]


@dataclass(frozen=True)
class Choices:
    """The flags of `emo import verdicts`."""

    judge: str = "imported"
    encoding: str | None = None
    replace: bool = False
    repeat: bool = False
    keep_names: bool = False


class Import(NamedTuple):
    n_read: int
    n_added: int
    stored_as: Path | None
    notes: list[str]


@doing("Reading the verdicts")
def import_verdicts(study: Study, file: Path, choices: Choices) -> Import:
    """Every row counts, except those of a file that this one is, or has grown from."""
    rows, names = _rows_and_names(read_verdicts(file, choices.judge, choices.encoding))
    this = Source(file.stem[:STEM_CHARACTERS], str(file.resolve()), choices.judge)
    store = open_store(study)
    with store.lock("imports"):
        sources = Sources(store)
        earlier = _earlier_versions(sources, this, names["judge"], choices.replace)
        others = [source for source in sources.all if source not in earlier]
        if not choices.keep_names:
            counted = sources.rows(*(others if choices.replace else sources.all))
            _refuse_lookalikes(study, file, names, _names_in(counted))
        notes, outdated = [], set[str]()
        if choices.replace:
            outdated = {name for source in earlier for name in source.files}
            notes = [f"It replaces {source}." for source in earlier] or ["It replaces nothing."]
            new = rows
        elif choices.repeat:
            this.files, new = [name for source in earlier for name in source.files], rows
        else:
            _refuse_corrections(file, sources.rows(*earlier), rows)
            this.files = [name for source in earlier for name in source.files]
            new, notes = _unseen(sources, this, others, rows)
        path = verdicts_folder(store) / f"{this.stem}-{uuid.uuid4().hex[:12]}.jsonl"
        if new:
            store.mark_format()
            write_atomically(path, b"".join(new.elements()))
            this.files.append(path.name)
        for old in (verdicts_folder(store) / name for name in outdated):
            old.replace(old.with_suffix(".replaced"))
        sources.all = [*others, this]
        sources.save()
    return Import(rows.total(), new.total(), path if new else None, notes)


def _earlier_versions(
    sources: Sources, this: Source, judges: set[str], replace: bool
) -> list[Source]:
    """At the same path; or else of the same name and judge, in a place that it has left."""

    def shares_a_judge(source: Source) -> bool:
        return bool(judges & _names_in(sources.rows(source))["judge"])

    here = [source for source in sources.all if source.path == this.path]
    if same := [source for source in here if source.judge == this.judge or shares_a_judge(source)]:
        return same
    namesakes = [s for s in sources.all if s.stem == this.stem and (replace or s.is_gone)]
    found = list(filter(shares_a_judge, namesakes)) or (here if replace else [])
    if replace and len(found) > 1:
        listed = " and ".join(map(str, found))
        raise InputError(
            f"--replace could mean {listed}. Save the file at the path that it replaces."
        )
    return found


def _unseen(
    sources: Sources, this: Source, others: list[Source], rows: Rows
) -> tuple[Rows, list[str]]:
    """The rows to add. Files of other names that this one holds whole become a part of it."""
    is_known, notes = bool(this.files), []
    for other in sorted(others, key=lambda s: (not s.is_gone, -sources.rows(s).total())):
        theirs = sources.rows(other)
        if theirs == rows and not other.is_gone and not is_known:
            if not this.files:
                return rows, [f"It equals {other}, which is still there, so it counts as a repeat."]
        elif set(other.files) - set(this.files) and sources.rows(this, other) <= rows:
            this.files = list(dict.fromkeys([*this.files, *other.files]))
            notes.append(
                f"Its {theirs.total()} rows from {other} were not added again. {_TO_COUNT}"
            )
        elif not this.files and rows < theirs:
            return Counter(), [f"It is a part of {other}, so nothing was added. {_TO_COUNT}"]
    new = rows - sources.rows(this) if this.files else rows
    return new, notes or ([] if new else [f"It was imported before. {_TO_COUNT}"])


def _refuse_corrections(file: Path, before: Rows, now: Rows) -> None:
    """Rows that are gone from the file, while it has a new one on the same question."""

    def question(line: bytes) -> tuple[str | None, ...]:
        return tuple(map(json.loads(line).get, _QUESTION))

    gone = before - now
    answered_anew = set(map(question, now - before)) if gone else set()
    if corrected := sum(n for line, n in gone.items() if question(line) in answered_anew):
        raise InputError(
            f"{file}: {corrected} verdict(s) differ from an earlier import of this file. Pass "
            "--replace if they are corrections, or --repeat if they are another round of judging."
        )


def _names_in(lines: Iterable[bytes]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for row in map(json.loads, lines):
        for column, kind in _NAMED.items():
            if column in row:
                names[kind].add(row[column])
    return names


def _refuse_lookalikes(
    study: Study, file: Path, names: dict[str, set[str]], imported: dict[str, set[str]]
) -> None:
    configured = {"judge": [*study.judges], "model": [*study.models]}
    configured["variant"] = study.variants if study.pool else []
    for kind, found in names.items():
        alike = lookalikes(found, imported[kind].union(configured.get(kind, ())))
        if alike:
            name, other = alike[0]
            raise InputError(
                f"{file}: the {kind} '{name}' would be counted apart from '{other}'. "
                "Spell them alike, or pass --keep-names if they do differ."
            )


def _rows_and_names(verdicts: Iterable[ImportedVerdict]) -> tuple[Rows, dict[str, set[str]]]:
    """Each verdict as its line in the store."""
    encode, named_in = json.JSONEncoder(separators=(",", ":")).encode, attrgetter(*_NAMED)
    rows: Rows = Counter()
    examples = {}
    for verdict in verdicts:
        cells = zip(verdict._fields, verdict, strict=True)
        line = (encode({name: cell for name, cell in cells if cell is not None}) + "\n").encode()
        rows[line] += 1
        examples[named_in(verdict)] = line
    return rows, _names_in(examples.values())
