"""The truth of a study: every reply as it arrived. docs/store.md describes the format."""

import hashlib
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from emo_assets.errors import InputError
from emo_assets.records import Media, Raw, digest
from emo_assets.store.files import sha256_of, sync_folder, write_atomically
from emo_assets.store.journal import Journal, Record
from emo_assets.store.schema import BLOB_NAME

FORMAT_VERSION = 2
INLINE_BYTES = 16_384
_SUFFIXES = {"audio": ".wav", "image": ".png"}
# The raw replies that are a sound file and nothing else, by format.
SOUND_SUFFIXES = {"sound": ".wav", "flac": ".flac"}


def check_format(data_dir: Path) -> int | None:
    """None for a store that nothing was written to."""
    marker = data_dir / "store" / "FORMAT"
    if not marker.exists():
        return None
    found = marker.read_text(errors="replace").strip()
    if not found.isdecimal():
        fix = f"Restore it, or write {FORMAT_VERSION} into it if no newer emo-assets has used it."
        raise InputError(f"{marker}: damaged, as it holds no number. {fix}")
    if int(found) > FORMAT_VERSION:
        raise InputError(
            f"{marker}: this store has format {found}, newer than the format {FORMAT_VERSION} "
            "that this emo-assets reads. Upgrade emo-assets; the store was not touched."
        )
    return int(found)


def named_lock(data_dir: Path, name: str) -> BaseFileLock:
    """A lock across processes, which the system releases when its holder dies."""
    return FileLock(data_dir / "locks" / f"{name}.lock")


def written_files(data_dir: Path) -> list[Path]:
    """The journal and the imports: one of them changes with all that the store learns."""
    folders = (data_dir / "store" / name for name in ("journal", "imports"))
    return sorted(path for folder in folders for path in folder.rglob("[!.]*.json*"))


class Store:
    def __init__(self, data_dir: Path) -> None:
        check_format(data_dir)
        self.root = data_dir / "store"
        self.answers: dict[tuple[str, int], Record] = {}
        self.errors: dict[str, Record] = {}
        self.retries: dict[str, Record] = {}
        self.votes: dict[tuple[str, str], Record] = {}
        self.stops: list[Record] = []
        self.notes: dict[str, Any] = {}
        self._journal = Journal(self.root / "journal")
        # Apart from the journal, which every process reads whole.
        self._requests = Journal(self.root / "requests")
        self._blobs = self.root / "blobs"
        self._indexing = threading.Lock()
        self._is_marked = False
        self._whole: set[str] = set()
        self.damaged_records = self._journal.damaged
        self.refresh()

    def refresh(self) -> None:
        with self._indexing:
            for record in self._journal.read_new():
                self._index(record)

    def mark_format(self) -> None:
        """Format 2 only adds FLAC blobs to format 1, so the number is all that an upgrade changes.

        An older release would skip their records and ask again, and must refuse the store instead.
        """
        if not self._is_marked and check_format(self.root.parent) != FORMAT_VERSION:
            write_atomically(self.root / "FORMAT", f"{FORMAT_VERSION}\n".encode())
            sync_folder(self.root)
        self._is_marked = True

    def add(self, record_type: str, durable: bool = True, **fields: Any) -> None:
        self.mark_format()
        record = {"type": record_type, "at": time.time(), **fields}
        self._journal.append(record, durable=durable)
        with self._indexing:
            self._index(record)

    def add_answer(self, raw: Raw, **fields: Any) -> None:
        if len(raw.body) <= INLINE_BYTES and raw.format not in SOUND_SUFFIXES:
            fields["body"] = raw.body.decode(errors="surrogateescape")
        else:
            fields["blob"] = self.put_blob(raw.body, SOUND_SUFFIXES.get(raw.format, ".raw"))
        self.add("answer", format=raw.format, **fields)

    def log_request(self, key: str, prompt: str) -> None:
        self.mark_format()
        self._requests.append({"key": key, "prompt": prompt}, durable=False)

    def request_logs(self) -> list[Path]:
        return sorted(self._requests.folder.glob("[!.]*.jsonl"))

    def relative(self, blob: Path) -> str:
        """Its path from `data_dir`, which may move."""
        return blob.relative_to(self.root.parent).as_posix()

    def raw(self, answer: Record) -> Raw | None:
        """None if its file is damaged or gone."""
        if "body" in answer:
            return Raw(answer["format"], answer["body"].encode(errors="surrogateescape"))
        if not self.has_whole(answer):
            return None
        return Raw(answer["format"], self.blob_path(answer["blob"]).read_bytes())

    def derive(
        self,
        key: str,
        compute: Callable[[], Any],
        durable: bool = False,
        holds: Callable[[Any], bool] = lambda value: True,
    ) -> Any:
        """The JSON value first computed under this key. Most can be made again, so need no sync.

        A value that no longer `holds`, as when its file is lost, is computed again.
        """
        if key not in self.notes:
            self.add("note", durable, key=key, value=compute())
        elif not holds(self.notes[key]) and (value := compute()) != self.notes[key]:
            self.add("note", durable, key=key, value=value, replaces=True)
        return self.notes[key]

    def put_blob(self, data: bytes, suffix: str) -> str:
        self.mark_format()
        name = hashlib.sha256(data).hexdigest() + suffix
        if not self.has_whole({"blob": name}):
            write_atomically(path := self.blob_path(name), data)
            sync_folder(path.parent)
            self.derive(self._stat_key(name), lambda: True)
        return name

    def has_whole(self, stored: Any) -> bool:
        """Whether the blob that a value names is sound. It is hashed only when it has changed."""
        name = stored.get("blob") if isinstance(stored, dict) else None
        if not isinstance(name, str):
            return False
        if name not in self._whole and BLOB_NAME.fullmatch(name):
            with suppress(FileNotFoundError):
                key = self._stat_key(name)
                if key in self.notes or (
                    self.hashes_right(name) and self.derive(key, lambda: True)
                ):
                    self._whole.add(name)
        return name in self._whole

    def hashes_right(self, name: str) -> bool:
        return sha256_of(self.blob_path(name)) == name.partition(".")[0]

    def set_aside(self, name: str) -> None:
        """For a blob that was damaged without a sign, so that the next look finds it gone."""
        self._whole.discard(name)
        with suppress(FileNotFoundError):
            self.blob_path(name).replace(self.blob_path(f"{name}.damaged"))

    def _stat_key(self, name: str) -> str:
        stat = self.blob_path(name).stat()
        return digest("whole", name, stat.st_size, stat.st_mtime_ns)

    def blob_path(self, name: str) -> Path:
        return self._blobs / f"{name[:2]}/{name}"

    def put_media(self, kind: str, data: bytes, seconds: float | None = None) -> Record:
        """Store a picture or a clip, and return the JSON value that `media` reads."""
        return {"blob": self.put_blob(data, _SUFFIXES[kind]), "seconds": seconds}

    def media(self, stored: Record) -> Media:
        sha256, suffix = stored["blob"].split(".")
        path = self.blob_path(stored["blob"])
        return Media("image" if suffix == "png" else "audio", sha256, path, stored.get("seconds"))

    def lock(self, name: str) -> BaseFileLock:
        return named_lock(self.root.parent, name)

    def _index(self, record: Record) -> None:
        match record["type"]:
            case "answer":
                self.answers.setdefault((record["key"], record["attempt"]), record)
            case "note" if record.get("replaces"):
                self.notes[record["key"]] = record["value"]
            case "note":
                self.notes.setdefault(record["key"], record["value"])
            case "error":
                _keep_latest(self.errors, record["key"], record)
            case "retry":
                _keep_latest(self.retries, record["key"], record)
            case "vote":
                _keep_latest(self.votes, (record["rater"], record["key"]), record)
            case "stop":
                self.stops.append(record)


def _keep_latest(index: dict[Any, Record], key: Any, record: Record) -> None:
    if key not in index or index[key]["at"] <= record["at"]:
        index[key] = record
