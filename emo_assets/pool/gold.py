"""A pool's gold labels: several in one cell, and one spelling for each."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from emo_assets.errors import suggest
from emo_assets.pool.rows import Row
from emo_assets.records import UNPARSED

# As pandas and numpy write a list into a cell.
_WRITTEN_LIST = re.compile(r"\[(.*)\]", re.DOTALL)


class GoldLabels:
    """With `declared` None, any label is accepted, in the spelling that most rows give it."""

    def __init__(self, rows: Iterable[Row], declared: Collection[str] | None) -> None:
        self._declared = declared
        counts = Counter(declared or (cell for row in rows for cell in cells_of(row)))
        self._alone = {cell.casefold() for cell in counts}
        spellings: Counter[str] = Counter()
        for cell, count in counts.items():
            spellings.update(dict.fromkeys(self._labels_in(cell), count))
        self._spelling: dict[str, str] = {}
        for label in sorted(spellings, key=lambda label: (-spellings[label], label.swapcase())):
            self._spelling.setdefault(label.casefold(), label)

    def of(self, row: Row) -> tuple[str, ...]:
        labels = []
        for cell in cells_of(row):
            labels += [self._spelt(row, label) for label in self._labels_in(cell)]
        return tuple(dict.fromkeys(labels))

    def _labels_in(self, cell: str) -> list[str]:
        if cell in (self._declared or ()):
            return [cell]
        if written := _WRITTEN_LIST.fullmatch(cell):
            parts = [part.strip("'\" ") for part in re.split(r",|'\s+'", written[1])]
        else:
            # A comma may also be a part of one label's name.
            is_list = any(part.strip().casefold() in self._alone for part in cell.split(","))
            parts = [part.strip() for part in re.split("[|;,]" if is_list else "[|;]", cell)]
        return list(filter(None, parts))

    def _spelt(self, row: Row, label: str) -> str:
        if label.casefold() == UNPARSED:
            raise row.error(f"the category '{UNPARSED}' is reserved. Rename it.")
        if label.casefold() not in self._spelling:
            raise row.error(
                f"the category '{label}' is unknown. {suggest(label, self._spelling.values())} To "
                'keep the file\'s own labels, set categories = "pool" in study.toml (`emo pool`: '
                "--all)."
            )
        return self._spelling[label.casefold()]


def cells_of(row: Row) -> list[str]:
    """Its labels as they are written."""
    given = row.fields.get("category")
    if not isinstance(given, list):
        return [text] if (text := row.text("category")) else []
    return [replace(row, fields={"category": value}).required("category") for value in given]
