"""Sample ids as file names that are safe on every system."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from emo_assets.records import digest
from emo_assets.study.variants import PRESETS

_UNSAFE = re.compile(r"[^\w-]|^-")
_LONGEST = 48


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
