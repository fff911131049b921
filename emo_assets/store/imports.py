"""Where each import of verdicts came from, so that a file is known when it comes again."""

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from emo_assets.records import digest
from emo_assets.store.files import read_json, sha256_of, write_atomically
from emo_assets.store.store import Store

STEM_CHARACTERS = 40


def verdicts_folder(store: Store) -> Path:
    return store.root / "imports" / "verdicts"


def imported_verdict_files(store: Store) -> list[Path]:
    return sorted(verdicts_folder(store).glob("[!.]*.jsonl"))


def seal_imports(store: Store) -> None:
    """Notes the checksum of each stored file of verdicts that has none yet."""
    for file in imported_verdict_files(store):
        store.derive(f"import-{file.name}", partial(sha256_of, file))


def changed_imports(store: Store) -> list[Path]:
    sealed = {
        file: store.notes.get(f"import-{file.name}") for file in imported_verdict_files(store)
    }
    return [file for file, sha256 in sealed.items() if sha256 and sha256 != sha256_of(file)]


@dataclass
class Source:
    """A user's file, and the stored files that together hold its rows."""

    stem: str
    # Unknown for a stored file that `sources.json` does not name.
    path: str | None = None
    # The value of --judge. One path under two judges is two sources.
    judge: str | None = None
    files: list[str] = field(default_factory=list)

    @property
    def is_gone(self) -> bool:
        return self.path is None or not Path(self.path).exists()

    def __str__(self) -> str:
        return self.path or self.stem


class Sources:
    def __init__(self, store: Store) -> None:
        self._manifest = verdicts_folder(store) / "sources.json"
        self._lines = {
            path.name: Counter(path.read_bytes().splitlines(keepends=True))
            for path in imported_verdict_files(store)
        }
        listed = read_json(self._manifest) if self._manifest.exists() else []
        self.all = [Source(**entry) for entry in listed]
        unnamed: dict[str, Source] = {}
        for name in sorted(self._lines.keys() - {name for s in self.all for name in s.files}):
            stem = name.rpartition("-")[0]
            unnamed.setdefault(stem, Source(stem)).files.append(name)
        # Deleting a stored file undoes its import.
        for source in self.all:
            source.files = [name for name in source.files if name in self._lines]
        self.all = [source for source in (*self.all, *unnamed.values()) if source.files]

    def rows(self, *sources: Source) -> Counter[bytes]:
        names = {name for source in sources for name in source.files}
        return sum((self._lines[name] for name in names), Counter())

    def save(self) -> None:
        write_atomically(self._manifest, json.dumps([asdict(s) for s in self.all]).encode())


def score_file(store: Store, judge: str) -> Path:
    """All of one judge's imported scores."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", judge)[:STEM_CHARACTERS]
    return store.root / "imports" / "scores" / f"{stem}-{digest(judge)[:8]}.jsonl"


def imported_score_files(store: Store) -> list[Path]:
    return sorted((store.root / "imports" / "scores").glob("[!.]*.jsonl"))


def imported_files(store: Store) -> list[Path]:
    """Those of verdicts and of scores, a JSON object a line."""
    return [*imported_verdict_files(store), *imported_score_files(store)]
