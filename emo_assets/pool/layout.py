"""Opens a pool as it ships, and gives its columns our names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from emo_assets.errors import InputError
from emo_assets.pool.formats import NoHeader, listed, read_rows
from emo_assets.pool.rows import Row, column_name
from emo_assets.study.pool_layout import Layout
from emo_assets.study.schema import Study

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
# What a column is usually called, where the file does not use our name.
_USUAL_NAMES = {"category": ("emotion", "label"), "audio": ("file_name",)}
_NAMES_A_DIALOGUE = re.compile(r"(conv|conversation|dialog|dialogue|chat)_?(id|idx|no)?")


def naming_fix(ours: str, own: str = "NAME") -> str:
    return f'Write {ours} = "{own}" under [columns] (`emo pool`: --column {ours}={own}).'


def our_name(study: Study, column: str) -> str:
    """A column may be named as the pool names it."""
    mapped = {column_name(own): ours for ours, own in study.columns.items()}
    return mapped.get(column_name(column), column_name(column))


def table_in(pool: Path) -> Path:
    """The pool itself; or of a folder of recordings, the file that lists them."""
    if not pool.is_dir():
        return pool
    found = [pool / name for name in _METADATA if (pool / name).exists()]
    if len(found) > 1:
        raise InputError(f"{pool}: has {found[0].name} and {found[1].name}. Name one as the pool.")
    if not found:
        splits = sorted({file.parent.name for name in _METADATA for file in pool.glob(f"*/{name}")})
        fix = (
            f"Name one of its folders: {listed(splits)}." if splits else "Add one, with file_name."
        )
        raise InputError(f"{pool}: a folder without metadata.csv or metadata.jsonl. {fix}")
    return found[0]


def pool_rows(pool: Path, layout: Layout, encoding: str | None = None) -> list[Row]:
    """With the columns' own names."""
    mapped = layout.columns.get("category")
    header = [[column_name(mapped)] if mapped else ["category", *_USUAL_NAMES["category"]]]
    try:
        return list(read_rows(table_in(pool), header, encoding))
    except NoHeader as error:
        raise InputError(f"{error} {naming_fix('category')}") from None


class Columns:
    """Gives the fields of a dialogue's or a turn's row our names."""

    def __init__(self, rows: list[Row], layout: Layout) -> None:
        self._first = rows[0]
        self._own = {ours: column_name(own) for ours, own in layout.columns.items()}
        self._found = dict.fromkeys(name for row in rows for name in row.fields)
        for turn in self._turns_in(rows):
            self._found |= dict.fromkeys(map(column_name, turn))
        for ours, own in self._own.items():
            if own not in self._found:
                raise self.refusal(f"has no column `{own}`, which is to be its `{ours}`")
        for ours, usual in _USUAL_NAMES.items():
            present = [name for name in usual if name in self._found]
            if ours not in self._own and ours not in self._found and len(present) == 1:
                self._own[ours] = present[0]
        if not self.has("category"):
            raise self.refusal("has no `category`", naming_fix("category"))
        if not self.has("id") and not self.has("turns"):
            self._refuse_unnamed_dialogues(rows)

    def _turns_in(self, rows: list[Row]) -> Iterator[dict[str, object]]:
        for row in rows:
            turns = row.fields.get(self._own.get("turns", "turns"))
            if isinstance(turns, list):
                yield from (turn for turn in turns if isinstance(turn, dict))

    def _refuse_unnamed_dialogues(self, rows: list[Row]) -> None:
        """Without an id each row stands alone, and would lose its context without a word."""
        for name in filter(_NAMES_A_DIALOGUE.fullmatch, self._found):
            if len({str(row.fields.get(name)) for row in rows}) < len(rows):
                problem = f"has no `id`, and `{name}` seems to say which rows are one dialogue"
                raise self.refusal(problem, naming_fix("id", name))

    def has(self, ours: str) -> bool:
        return self._own.get(ours, ours) in self._found

    def refusal(self, problem: str, fix: str = "Correct [columns].") -> InputError:
        found = f"Its columns are: {listed(self._found)}."
        return InputError(f"{self._first.file}: {problem}. {found} {fix}")

    def renamed(self, row: Row) -> Row:
        """A column that only shares one of our names stays, as pool_NAME."""
        if not self._own:
            return row
        taken, fields = set(self._own.values()), {}
        for name, value in row.fields.items():
            if name not in taken:
                fields[f"pool_{name}" if self._own.get(name) in row.fields else name] = value
        for ours, own in self._own.items():
            if own in row.fields:
                fields[ours] = row.fields[own]
        return replace(row, fields=fields)
