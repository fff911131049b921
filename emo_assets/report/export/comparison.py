"""Whether two tables hold the same rows, in any order."""

import hashlib
import math
from collections.abc import Iterable, Sequence

from emo_assets.pipeline.stage import Row
from emo_assets.report.export.contents import as_json

# Another processor may differ in the last bits, and fitted values are rounded to nine places.
RELATIVE_TOLERANCE = 1e-8
ABSOLUTE_TOLERANCE = 2e-9

# A digest of all but its floats; those floats; its number in the table; and the floats' columns.
_Brief = tuple[bytes, list[float], int, tuple[str, ...]]


def difference(published: Iterable[Row], rebuilt: Iterable[Row]) -> str | None:
    theirs, ours = _sorted_briefs(published), _sorted_briefs(rebuilt)
    if len(theirs) != len(ours):
        return f"{len(theirs):,} rows in the export, and {len(ours):,} rebuilt"
    known = {brief[0] for brief in ours}
    if strange := [number for digest, _, number, _ in theirs if digest not in known]:
        return f"row {min(strange):,} of the export is not among the rebuilt rows"
    for (digest, values, number, names), (own_digest, own_values, *_) in zip(
        theirs, ours, strict=True
    ):
        if digest != own_digest:
            return "a row stands more often in the export than among the rebuilt rows"
        for name, value, own in zip(names, values, own_values, strict=True):
            if not math.isclose(value, own, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE):
                return f"{name} is {value} in row {number:,} of the export, and {own} rebuilt"
    return None


def _sorted_briefs(rows: Iterable[Row]) -> Sequence[_Brief]:
    """A table of millions of rows fits in memory this way."""
    briefs = []
    # One tuple serves all rows with the same columns.
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    for number, row in enumerate(rows, 1):
        floats, others = {}, {}
        for name, value in sorted(row.items()):
            if isinstance(value, float) and math.isfinite(value):
                floats[name] = value
            else:
                others[name] = value
        names = shared.setdefault(tuple(floats), tuple(floats))
        digest = hashlib.sha256(as_json([names, others]).encode(errors="replace")).digest()
        briefs.append((digest, list(floats.values()), number, names))
    # Rounded, so that noise in the last bits does not change the order.
    return sorted(briefs, key=lambda brief: (brief[0], [round(value, 7) for value in brief[1]]))
