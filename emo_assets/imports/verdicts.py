"""Adds outside verdicts to the store."""

import json
import uuid
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from emo_assets.errors import InputError
from emo_assets.inputs.verdicts import ImportedVerdict, read_verdicts
from emo_assets.store.files import write_atomically
from emo_assets.store.store import Store
from emo_assets.study.schema import Study

_QUESTION = ("judge", "sample_id", "variant", "axis", "rater", "first_model", "second_model")


class Import(NamedTuple):
    n_read: int
    n_added: int
    stored_as: Path | None


def imported_verdict_files(store: Store) -> list[Path]:
    return sorted((store.root / "imports" / "verdicts").glob("*.jsonl"))


def import_verdicts(
    study: Study, file: Path, judge: str, encoding: str | None, replace: bool = False
) -> Import:
    """A row is added only as often as this file has it more than the store does.

    So repeats within a file all count, and a file that was saved again or has grown adds only
    what is new. With `replace`, earlier imports under this file's name stop counting.
    """
    store = Store(study.data_path)
    folder, stem = store.root / "imports" / "verdicts", file.stem[:40]
    lines = Counter(map(_line, read_verdicts(file, judge, encoding)))
    n_read = lines.total()
    with store.lock("imports"):
        namesakes = [p for p in imported_verdict_files(store) if p.stem.rpartition("-")[0] == stem]
        if replace:
            for path in namesakes:
                path.replace(path.with_suffix(".replaced"))
        elif corrected := _corrected(_stored(namesakes), lines):
            raise InputError(
                f"{file}: {corrected} verdict(s) differ from an earlier import of this name. Pass "
                "--replace if they are corrections, or rename the file if they are repeats."
            )
        if not (new := lines - _stored(imported_verdict_files(store))):
            return Import(n_read, 0, None)
        path = folder / f"{stem}-{uuid.uuid4().hex[:12]}.jsonl"
        store.mark_format()
        write_atomically(path, b"".join(new.elements()))
    return Import(n_read, new.total(), path)


def _stored(paths: list[Path]) -> Counter[bytes]:
    return Counter(line for path in paths for line in path.read_bytes().splitlines(keepends=True))


def _corrected(before: Counter[bytes], now: Counter[bytes]) -> int:
    """How many rows are gone from the file, while it has a new one on the same question."""

    def question(line: bytes) -> tuple[str | None, ...]:
        return tuple(map(json.loads(line).get, _QUESTION))

    gone = before - now
    answered_anew = set(map(question, now - before)) if gone else set()
    return sum(count for line, count in gone.items() if question(line) in answered_anew)


def _line(verdict: ImportedVerdict) -> bytes:
    given = {name: value for name, value in verdict._asdict().items() if value is not None}
    return json.dumps(given, separators=(",", ":")).encode() + b"\n"
