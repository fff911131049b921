"""The store's small files: writes that a crash cannot leave half done, and reading them back."""

import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from emo_assets.errors import InputError


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path}: damaged. Restore it from a backup, or delete it.") from None


def sha256_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with aside.open("wb") as file:
            _hold(file)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def sweep(folders: Iterable[Path], before: float) -> None:
    """Removes what a kill left of `write_atomically`: older files that no writer holds."""
    for folder in folders:
        for path in folder.rglob(".*.tmp"):
            with suppress(OSError), path.open("r+b") as file:
                if path.stat().st_mtime < before and _hold(file):
                    path.unlink()


def _hold(file: BinaryIO) -> bool:
    """Locks a file until it is closed or its process dies. Returns whether that worked."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False


def sync_folder(folder: Path) -> None:
    """Make a new name in the folder survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
