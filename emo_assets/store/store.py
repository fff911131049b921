"""The truth of a study: every reply as it arrived. docs/store.md describes the format."""

import hashlib
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from emo_assets.errors import InputError, StudyMoved
from emo_assets.progress import doing
from emo_assets.records import Media, Raw, digest
from emo_assets.store.files import sha256_of, sync_folder, write_atomically
from emo_assets.store.journal import Journal, Record
from emo_assets.store.schema import BLOB_NAME, is_sound

FORMAT_VERSION = 3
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


def is_of_earlier_format(data_dir: Path) -> bool:
    return check_format(data_dir) not in (None, FORMAT_VERSION)


def named_lock(data_dir: Path, name: str) -> BaseFileLock:
    """A lock across processes, which the system releases when its holder dies."""
    return FileLock(data_dir / "locks" / f"{name}.lock")


def written_files(data_dir: Path) -> list[Path]:
    """The journal and the imports: one of them changes with all that the store learns."""
    folders = (data_dir / "store" / name for name in ("journal", "imports"))
    return sorted(path for folder in folders for path in folder.rglob("[!.]*.json*"))


class Store:
    """Open it with `migrate.open_store`.

    With `only_reads`, what it derives is kept for this process alone, and no file changes.
    """

    def __init__(self, data_dir: Path, only_reads: bool = False) -> None:
        check_format(data_dir)
        self.root = data_dir / "store"
        self.only_reads = only_reads
        self._place = _place_of(self.root)
        self._scratch = tempfile.TemporaryDirectory() if only_reads else None
        self._in_scratch: set[str] = set()
        self.answers: dict[tuple[str, int], Record] = {}
        # The same, in the order of reading, for those who keep a running sum.
        self.answer_log: list[Record] = []
        self.errors: dict[str, Record] = {}
        self.retries: dict[str, Record] = {}
        self.votes: dict[tuple[str, str], Record] = {}
        self.stops: list[Record] = []
        # Each request that was sent and brought no answer.
        self.misses: list[Record] = []
        self.notes: dict[str, Any] = {}
        self.journal = Journal(self.root / "journal")
        # Apart from the journal, which every process reads whole.
        self._requests = Journal(self.root / "requests")
        self._blobs = self.root / "blobs"
        self._indexing = threading.Lock()
        self._is_marked = False
        self._whole: set[str] = set()
        self.damaged_records = self.journal.damaged
        with doing("Reading the store"):
            for record in self.journal.read_all():
                self._index(record)

    def refresh(self) -> None:
        self.check_in_place()
        with self._indexing:
            for record in self.journal.read_new():
                self._index(record)

    @property
    def has_moved(self) -> bool:
        return self._place is not None and _place_of(self.root) != self._place

    def check_in_place(self) -> None:
        """Whatever was written to its old path would be lost to it."""
        if self.has_moved:
            raise StudyMoved(self.root.parent)

    def mark_format(self) -> None:
        """Before any write. An older release would skip new records and ask again."""
        self.check_in_place()
        if not self._is_marked and check_format(self.root.parent) != FORMAT_VERSION:
            write_atomically(self.root / "FORMAT", f"{FORMAT_VERSION}\n".encode())
            sync_folder(self.root)
        self._is_marked, self._place = True, self._place or _place_of(self.root)

    def open_for_answers(self) -> None:
        """From here on a reply can be kept, even if the folder is moved while it is on its way."""
        self.mark_format()
        self.journal.open()
        self._requests.open(is_measured=False)

    def add(self, record_type: str, durable: bool = True, **fields: Any) -> None:
        record = {"type": record_type, "at": time.time(), **fields}
        # The later of two records stands, so this one must be the later whatever the clock says.
        if superseded := self._superseded_by(record):
            record["at"] = max(record["at"], superseded["at"] + 1e-6)
        if not self._scratch:
            if not self.journal.is_open:
                self.mark_format()
            self.journal.append(record, durable=durable)
        with self._indexing:
            self._index(record)

    def add_earlier(self, name: str, records: list[Record]) -> None:
        """The migrated records of one file."""
        if not self.only_reads:
            self.mark_format()
            self.journal.add_file(name, records)
            return
        for number, record in enumerate(records, 1):
            if is_sound(record):
                self._index(record)
            else:
                self.damaged_records.append(f"{name.partition('-to-')[0]}.jsonl, line {number}")

    def _superseded_by(self, record: Record) -> Record | None:
        match record["type"]:
            case "error":
                return self.errors.get(record["key"])
            case "retry":
                return self.retries.get(record["key"])
            case "vote":
                return self.votes.get((record["rater"], record["key"]))
            case "stop":
                return max(self.stops, key=lambda stop: stop["at"], default=None)
        return None

    def add_answer(self, raw: Raw, **fields: Any) -> None:
        blob = None
        if len(raw.body) > INLINE_BYTES or raw.format in SOUND_SUFFIXES:
            try:
                blob = self.put_blob(raw.body, SOUND_SUFFIXES.get(raw.format, ".raw"))
            except (StudyMoved, FileNotFoundError):
                if not self.has_moved:
                    raise
        # After a move, only the journal's open file still reaches the store.
        if blob and not self.has_moved:
            fields["blob"] = blob
        else:
            fields["body"] = raw.body.decode(errors="surrogateescape")
        if raw.first_audio_seconds is not None:
            fields["first_audio_seconds"] = round(raw.first_audio_seconds, 3)
        self.add("answer", format=raw.format, **fields)

    def log_request(self, key: str, prompt: str, clip: str | None) -> None:
        """`clip` is the hash of its first clip, since an edit replaces a file in `artifacts/`."""
        if not self._scratch:
            self.mark_format()
            self._requests.open(is_measured=False)
            self._requests.append({"key": key, "prompt": prompt, "clip": clip}, durable=False)

    def request_logs(self) -> list[Path]:
        return sorted(self._requests.folder.glob("[!.]*.jsonl"))

    def relative(self, blob: Path) -> str:
        """Its path from `data_dir`, which may move."""
        if blob.name in self._in_scratch:
            return blob.name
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
        name = hashlib.sha256(data).hexdigest() + suffix
        if not self._scratch:
            self.mark_format()
        if not self.has_whole({"blob": name}):
            if self._scratch:
                self._in_scratch.add(name)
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
        if self._scratch and name in self._in_scratch:
            return Path(self._scratch.name, name)
        return self._blobs / f"{name[:2]}/{name}"

    def put_media(self, kind: str, data: bytes, seconds: float | None = None) -> Record:
        """Store a picture or a clip, and return the JSON value that `media` reads."""
        return {"blob": self.put_blob(data, _SUFFIXES[kind]), "seconds": seconds}

    def media(self, stored: Record) -> Media:
        sha256, suffix = stored["blob"].split(".")
        path = self.blob_path(stored["blob"])
        return Media("image" if suffix == "png" else "audio", sha256, path, stored.get("seconds"))

    def lock(self, name: str) -> BaseFileLock:
        self.check_in_place()
        return named_lock(self.root.parent, name)

    def _index(self, record: Record) -> None:
        match record["type"]:
            case "answer":
                if self.answers.setdefault((record["key"], record["attempt"]), record) is record:
                    self.answer_log.append(record)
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
            case "miss":
                self.misses.append(record)


def _place_of(folder: Path) -> tuple[int, int] | None:
    """What stays the same for a folder, and differs for a new one of its name."""
    try:
        stat = folder.stat()
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


def _keep_latest(index: dict[Any, Record], key: Any, record: Record) -> None:
    if key not in index or index[key]["at"] <= record["at"]:
        index[key] = record
