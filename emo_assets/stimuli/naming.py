"""Sample ids as file names that are safe on every system."""

import re
from collections.abc import Iterable

from emo_assets.records import digest

_UNSAFE = re.compile(r"[^\w-]|^-")
_LONGEST = 48


def file_stems(ids: Iterable[str]) -> dict[str, str]:
    """A plain id is its own stem. Any other gets a hash, after `~`, which no plain id holds."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for sample_id in ids:
        stem = _UNSAFE.sub("_", sample_id)[:_LONGEST]
        # Windows and macOS take "A" and "a" for one file.
        if stem != sample_id or stem.casefold() in taken:
            stem = f"{stem}~{digest(sample_id)[:10]}"
        taken.add(stem.casefold())
        stems[sample_id] = stem
    return stems
