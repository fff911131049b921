"""Adds outside verdicts to the store."""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from emo_assets.inputs.verdicts import ImportedVerdict, read_verdicts
from emo_assets.records import digest
from emo_assets.store.files import write_atomically
from emo_assets.store.store import Store
from emo_assets.study.schema import Study


class Import(NamedTuple):
    n_read: int
    n_added: int
    stored_as: Path | None


def imported_verdict_files(store: Store) -> list[Path]:
    return sorted((store.root / "imports" / "verdicts").glob("*.jsonl"))


def import_verdicts(study: Study, file: Path, judge: str, encoding: str | None) -> Import:
    """A row is added only as often as this file has it more than the store does.

    So repeats within a file all count, and a file that was saved again or has grown adds only
    what is new.
    """
    store = Store(study.data_path)
    lines = Counter(map(_line, read_verdicts(file, judge, encoding)))
    n_read = lines.total()
    with store.lock("imports"):
        earlier = imported_verdict_files(store)
        for path in earlier:
            with path.open("rb") as stored:
                lines.subtract(line for line in stored if line in lines)
        if not (new := +lines):
            return Import(n_read, 0, None)
        name = digest(str(file), [path.name for path in earlier])[:12]
        path = store.root / "imports" / "verdicts" / f"{file.stem[:40]}-{name}.jsonl"
        store.mark_format()
        write_atomically(path, b"".join(new.elements()))
    return Import(n_read, new.total(), path)


def _line(verdict: ImportedVerdict) -> bytes:
    given = {name: value for name, value in verdict._asdict().items() if value is not None}
    return json.dumps(given, separators=(",", ":")).encode() + b"\n"
