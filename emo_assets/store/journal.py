"""An append-only log that many processes and hosts can share.

Each writer has a file of its own, so nothing depends on locks or on atomic appends over NFS.
"""

import json
import os
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from emo_assets.store.files import sync_folder, write_atomically
from emo_assets.store.schema import is_sound

Record = dict[str, Any]
# How the name of each file ends. Any other is of an earlier format: see migrate.py.
ENDING = "-crc.jsonl"
_LINE_END = b',"crc":"%08x"}\n'
_END_BYTES = len(_LINE_END % 0)


def line_of(record: Record) -> bytes:
    body = json.dumps(record, separators=(",", ":")).encode()[:-1]
    return body + _LINE_END % zlib.crc32(body)


def _holds_its_checksum(line: bytes) -> bool:
    return line.endswith(_LINE_END % zlib.crc32(line[:-_END_BYTES]))


class Journal:
    """Beside its folder, `extents` says how long each file is known to have been."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._extents = folder.with_name("extents")
        self._segment: FileIO | None = None
        self._extent: FileIO | None = None
        self._synced = 0
        self._own: set[str] = set()
        self._read_up_to: dict[str, int] = {}
        self.damaged: list[str] = []
        self._writing = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._segment is not None

    def open(self, is_measured: bool = True) -> FileIO:
        """An open file can be written even after its folder has moved."""
        with self._writing:
            if not self._segment:
                self.folder.mkdir(parents=True, exist_ok=True)
                name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}{ENDING}"
                self._own.add(name)
                self._synced = 0
                if is_measured:
                    self._extents.mkdir(exist_ok=True)
                    self._extent = FileIO(self._extents / name, "w")
                self._segment = FileIO(self.folder / name, "a")
                sync_folder(self.folder)
            return self._segment

    def append(self, record: Record, *, durable: bool) -> None:
        line, segment = memoryview(line_of(record)), self.open()
        with self._writing:
            try:
                while line:
                    line = line[segment.write(line) :]
            except BaseException:
                # The next record must not be glued to this one's torn end.
                self._segment = None
                raise
            length = segment.tell()
        if durable:
            os.fsync(segment.fileno())
            with self._writing:
                # Threads may come back from the disk in any order.
                if self._extent and segment is self._segment and length > self._synced:
                    self._synced = length
                    self._extent.seek(0)
                    self._extent.write(b"%020d" % length)

    def read_all(self) -> Iterator[Record]:
        """The first read, which also notices a file that has lost its end."""
        extents = {path: path.read_bytes() for path in self._extents.glob("[!.]*")}
        yield from self.read_new()
        for path, extent in sorted(extents.items()):
            # A power cut may leave it empty, since it is never synced.
            if extent.isdigit() and (size := self._read_up_to.get(path.name, 0)) < int(extent):
                self.damaged.append(
                    f"{self.folder / path.name}, which ends at byte {size} of {int(extent)} "
                    f"(if it is lost for good, delete {path})"
                )

    def read_new(self) -> Iterator[Record]:
        """What other writers have added since the last read."""
        for path in sorted(self.folder.glob(f"[!.]*{ENDING}")):
            if path.name in self._own:
                continue
            offset = self._read_up_to.get(path.name, 0)
            for line in whole_lines(path, offset):
                offset += len(line)
                record: Any = parsed(line) if _holds_its_checksum(line) else None
                if is_sound(record):
                    yield record
                else:
                    self.damaged.append(f"{path}, before byte {offset}")
            self._read_up_to[path.name] = offset

    def add_file(self, name: str, records: list[Record]) -> None:
        lines = b"".join(map(line_of, records))
        write_atomically(self.folder / name, lines)
        write_atomically(self._extents / name, b"%020d" % len(lines))


def whole_lines(path: Path, offset: int) -> Iterator[bytes]:
    """A line without its end is still being written, or was torn before it was confirmed."""
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            yield line


def parsed(line: bytes) -> Any:
    # Its records share their keys and short values, which halves the memory of a large store.
    with suppress(ValueError):
        return from_json(line)
    # It refuses half of a surrogate pair, which stands for a byte that was not UTF-8.
    try:
        return json.loads(line.decode())
    except ValueError:
        return None
