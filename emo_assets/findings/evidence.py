"""The tables that findings are made from, and what they say of each name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pandas as pd

Row = dict[str, Any]
PAIR = ("judge", "modality", "model", "opponent")
AXIS = ("judge", "modality", "axis")
# From the best to the worst.
STANDINGS = ("trusted", "unclear", "untested", "distrusted")


def key_of(row: Row, names: Iterable[str]) -> tuple[Any, ...]:
    return tuple(row[name] for name in names)


def overall_first(axis: str) -> tuple[bool, str]:
    """The order in which axes are shown."""
    return axis != "overall", axis


def grouped(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key_of(row, names)].append(row)
    return groups


class Evidence:
    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self.frames = frames
        self.rows = cache(self._rows)
        self._index = cache(lambda table, names: grouped(self.rows(table), *names))

    def _rows(self, table: str) -> list[Row]:
        frame = self.frames[table]
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    def like(self, table: str, row: Row, *names: str) -> list[Row]:
        """The table's rows that equal `row` in these columns."""
        return self._index(table, names).get(key_of(row, names), [])

    def is_shown(self, row: Row) -> bool:
        """Whether a row of a pair is in the orientation that is shown."""
        return bool(self.like("pairs", row, *PAIR))

    def headline_axis(self, row: Row) -> str:
        axes = (own["axis"] for own in self.like("trust", row, "judge", "modality"))
        return min(axes, key=overall_first)

    def trust(self, row: Row) -> Row:
        return self.like("trust", row, *AXIS)[0]

    def model(self, name: str) -> str:
        found = self.like("models", {"model": name}, "model")
        return f"{name} (a baseline)" if found and found[0]["is_baseline"] else name

    def judge(self, row: Row) -> str:
        [judge] = self.like("judges", row, "judge", "modality")
        about = ["a baseline"] if judge["is_baseline"] else []
        if judge["modality"] == "audio":
            about.append("from a transcript" if judge["via_transcript"] else "listening")
        return f"{judge['judge']} ({', '.join(about)})" if about else judge["judge"]

    def judged(self, row: Row) -> str:
        return f"Judged by {self.judge(row)} on {row['axis']}"
