"""An append-only log that many processes and hosts can share.

Each writer has a file of its own, so nothing depends on locks or on atomic appends over NFS.
"""

import json
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from emo_assets.store.files import sync_folder
from emo_assets.store.schema import is_sound

Record = dict[str, Any]


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._segment: FileIO | None = None
        self._own: set[str] = set()
        self._read_up_to: dict[str, int] = {}
        self.damaged: list[str] = []
        self._writing = threading.Lock()

    def append(self, record: Record, *, durable: bool) -> None:
        line = memoryview(json.dumps(record, separators=(",", ":")).encode() + b"\n")
        with self._writing:
            segment = self._segment = self._segment or self._new_segment()
            try:
                while line:
                    line = line[segment.write(line) :]
            except BaseException:
                # The next record must not be glued to this one's torn end.
                self._segment = None
                raise
        if durable:
            os.fsync(segment.fileno())

    def read_new(self) -> Iterator[Record]:
        """What other writers have added since the last read."""
        for path in sorted(self.folder.glob("[!.]*.jsonl")):
            offset = self._read_up_to.get(path.name, 0)
            if path.name in self._own:
                continue
            with path.open("rb") as file:
                file.seek(offset)
                for line in file:
                    if not line.endswith(b"\n"):
                        break  # still being written, or torn by a crash before it was confirmed
                    offset += len(line)
                    if is_sound(record := _parsed(line)):
                        yield record
                    else:
                        self.damaged.append(f"{path}, before byte {offset}")
            self._read_up_to[path.name] = offset

    def _new_segment(self) -> FileIO:
        self.folder.mkdir(parents=True, exist_ok=True)
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl"
        self._own.add(name)
        segment = FileIO(self.folder / name, "a")
        sync_folder(self.folder)
        return segment


def _parsed(line: bytes) -> Any:
    """Every step reads the whole journal. The first parser is faster, and records share its
    repeated strings, but it refuses a lone surrogate, which is how a stray byte is kept.
    """
    with suppress(ValueError):
        return from_json(line)
    with suppress(ValueError):
        return json.loads(line.decode())
    return None
