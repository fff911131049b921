"""Finds the recordings that a pool's rows name."""

import hashlib
import os
import unicodedata
from functools import cache
from pathlib import Path

from emo_assets.pool.rows import Row, clean
from emo_assets.records import Recording


def sound_in(row: Row) -> tuple[str, bytes | None]:
    """The name of its recording, if it has one; and the bytes, if the row holds them."""
    value = row.fields.get("audio")
    # Hugging Face gives a clip as {"path": ..., "bytes": ...}.
    name, data = (
        (value.get("path"), value.get("bytes")) if isinstance(value, dict) else (value, None)
    )
    # Windows writes backslashes.
    name = clean(str(name or "").encode(errors="replace").decode()).replace("\\", "/")
    if isinstance(data, bytes) and data:
        return hashlib.sha256(data).hexdigest()[:16] + Path(name).suffix[:6], data
    return name, None


class SoundFiles:
    def __init__(self) -> None:
        self._listing = cache(_by_composed_name)

    def of(self, row: Row) -> Recording | None:
        name, data = sound_in(row)
        if not name:
            return None
        path = row.file.absolute().parent / os.path.expanduser(name)  # noqa: PTH111
        return Recording(path if data else self._as_on_disk(path), f"{row.file}, {row.place}", data)

    def _as_on_disk(self, path: Path) -> Path:
        """A copy from a Mac may have the Hangul of any folder's or file's name decomposed."""
        if str(path).isascii():
            return path
        folder = self._as_on_disk(path.parent)
        on_disk = self._listing(folder).get(unicodedata.normalize("NFC", path.name), path.name)
        return folder / on_disk


def _by_composed_name(folder: Path) -> dict[str, str]:
    try:
        names = sorted(file.name for file in folder.iterdir())
    except (OSError, ValueError):
        return {}
    # Where both forms exist, the composed one sorts last, and is taken.
    return {unicodedata.normalize("NFC", name): name for name in names}
