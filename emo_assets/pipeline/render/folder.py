"""The folder `artifacts/`: its files' names, which are ours, and taking in the user's."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emo_assets import audio
from emo_assets.pipeline.render import picture
from emo_assets.records import MAX_REPLY_CHARACTERS, Media, Part, digest
from emo_assets.store.files import write_atomically
from emo_assets.store.journal import Record
from emo_assets.store.store import Store
from emo_assets.study.variants import PRESETS

MAX_ADOPTED_MB = 250
_UNSAFE = re.compile(r"[^\w-]|^-")
_LONGEST = 48


class BadFile(Exception):
    def __init__(self, path: Path, problem: str, fix: str = "Replace or remove it.") -> None:
        super().__init__(f"{path}: {problem}. {fix}")


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    # None while there is no such file.
    sha256: str | None
    is_users_own: bool

    def holds(self, content: Part) -> bool:
        return self.sha256 == _sha256(content)


class ArtifactFolder:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder
        # The store knows which files are ours too, but it may be restored without this folder.
        self._list = folder / ".placed"
        self._listed: set[str] = set()

    def names(self) -> set[str]:
        return {path.name for path in self._folder.glob("*/*")}

    def file(self, name: str) -> File:
        path = self._folder / name
        try:
            with path.open("rb") as file:
                sha256 = self._store.derive(
                    _stat_key(name, path),
                    lambda: hashlib.file_digest(file, "sha256").hexdigest(),
                    holds=lambda value: isinstance(value, str),
                )
        except FileNotFoundError:
            return File(name, path, None, False)
        is_ours = self._was_placed(name, sha256)
        if not is_ours and path.suffix == ".txt":
            # An editor that only saves it again adds a newline or a byte-order mark.
            with suppress(BadFile):
                is_ours = self._was_placed(name, _sha256(_read_text(path)))
        return File(name, path, sha256, not is_ours)

    def _was_placed(self, name: str, sha256: str) -> bool:
        key = digest("placed", name, sha256)
        if key not in self._store.notes and key not in self._listed:
            with suppress(FileNotFoundError):
                self._listed = set(self._list.read_text(errors="replace").split())
        return key in self._store.notes or key in self._listed

    def place(self, file: File, content: Part) -> None:
        self.write(
            file, content.encode() if isinstance(content, str) else content.path.read_bytes()
        )

    def write(self, file: File, data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        # Noted first: a file that is there without its note would pass for the user's own.
        self._store.derive(key := digest("placed", file.name, sha256), lambda: True, durable=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._store.lock("placed"), self._list.open("a") as listed:
            listed.write(f"\n{key}")
        write_atomically(file.path, data)
        self._store.derive(_stat_key(file.name, file.path), lambda: sha256)
        return sha256

    def mend_store_from(self, file: File) -> None:
        """A rendered picture is a copy of its blob, and another Pillow may draw it otherwise."""
        blob = {"blob": f"{file.sha256}{file.path.suffix}"}
        if file.sha256 and file.path.suffix == ".png" and not self._store.has_whole(blob):
            self._store.put_blob(file.path.read_bytes(), file.path.suffix)

    def adopt(self, file: File, modality: str, dialogue: str) -> Part:
        """A file stands for the dialogue that had its name when it was saved, and for no other."""
        stat = file.path.stat()
        if stat.st_size > MAX_ADOPTED_MB * 1e6:
            raise BadFile(file.path, f"over {MAX_ADOPTED_MB} MB")
        saved = digest("adopted for", file.name, file.sha256, stat.st_mtime_ns)
        if self._store.derive(saved, lambda: dialogue, durable=True) != dialogue:
            fix = "If it still fits, save it again; else replace or remove it."
            raise BadFile(file.path, "its dialogue has changed since it was saved", fix)
        if modality == "text":
            return _read_text(file.path)
        key = digest("adopted", modality, file.sha256)
        holds = (
            partial(is_decoded_whole, self._store) if modality == "audio" else self._store.has_whole
        )
        copy_in = partial(self._copy_in, file.path, modality)
        return self._store.media(self._store.derive(key, copy_in, holds=holds))

    def _copy_in(self, path: Path, modality: str) -> Record:
        data = path.read_bytes()
        if modality == "image":
            if not picture.is_png(data):
                raise BadFile(path, "not a PNG")
            return self._store.put_media("image", data)
        try:
            return decoded_into(self._store, data)
        except audio.BadAudio as error:
            raise BadFile(path, str(error)) from None


def decoded_into(store: Store, sound_file: bytes) -> Record:
    clip = audio.read_speech(sound_file)
    return store.put_media("audio", clip.wav(), clip.seconds) | {"is_whole": True}


def is_decoded_whole(store: Store, stored: Record) -> bool:
    """Without its mark, it may be only the first part of its file."""
    return store.has_whole(stored) and "is_whole" in stored


def _read_text(path: Path) -> str:
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).strip()
    except UnicodeDecodeError:
        raise BadFile(path, "not UTF-8 text") from None
    if not text:
        raise BadFile(path, "empty")
    if len(text) > MAX_REPLY_CHARACTERS:
        raise BadFile(path, f"over {MAX_REPLY_CHARACTERS} characters")
    return text


def _sha256(content: Part) -> str:
    if isinstance(content, Media):
        return content.sha256
    return hashlib.sha256(content.encode()).hexdigest()


def _stat_key(name: str, path: Path) -> str:
    """Spares hashing gigabytes of unchanged speech at every start."""
    stat = path.stat()
    return digest("file", name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def hashed_stem(sample_id: str) -> str:
    """The hash follows a `~`, which no plain id holds."""
    return f"{_UNSAFE.sub('_', sample_id)[:_LONGEST]}~{digest(sample_id)[:10]}"


def file_stems(ids: Iterable[str], present: Collection[str] = ()) -> dict[str, str]:
    """A plain id is its own stem. A stem that a file in `present` has is never moved."""

    def is_present(stem: str) -> bool:
        return any(f"{stem}-{variant.file_suffix}" in present for variant in PRESETS.values())

    stems = {sample_id: hashed_stem(sample_id) for sample_id in ids}
    # Windows and macOS take "A" and "a" for one file.
    rivals = defaultdict(list)
    for sample_id, stem in stems.items():
        if stem.startswith(f"{sample_id}~") and "~" not in sample_id and not is_present(stem):
            rivals[sample_id.casefold()].append(sample_id)
    for alike in rivals.values():
        plain = min(alike, key=lambda sample_id: (not is_present(sample_id), sample_id))
        stems[plain] = plain
    return stems
