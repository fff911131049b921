"""Reads verdicts that were made elsewhere."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from emo_assets.errors import InputError
from emo_assets.pool.formats import JSON_SUFFIXES, read_rows
from emo_assets.pool.rows import Row

HEADER = ("sample_id", "first_model", "second_model")
_VERDICTS = {"": None, "tie": "tie"} | {
    f"{side}{decimals}": side for side in "12" for decimals in ("", ".0", ",0", ".00", ",00")
}
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")
# Our own table `verdicts` has them all. In any other file such a column may mean anything.
_EXPORT_MARKS = {"status", "cause", "control", "expected", "via_transcript", "source"}
_STATUSES = ("ok", "pending", "failed", "no_audio", "unsupported", "skipped")
_SETTING = ("judge", "modality", "variant", "category", "axis", "rater", *HEADER[1:])
_MOST_REMEMBERED = 100_000

Value = TypeVar("Value")


class ImportedVerdict(NamedTuple):
    judge: str
    modality: str
    sample_id: str
    variant: str | None
    category: str | None
    axis: str
    rater: str | None
    first_model: str
    second_model: str
    verdict: str | None
    p_first: float | None
    first_length: float | None
    second_length: float | None
    # From an export of `verdicts` only.
    status: str | None = None
    cause: str | None = None
    detail: str | None = None
    reason: str | None = None
    raw_reply: str | None = None
    control: str | None = None
    expected: str | None = None
    axis_detects: str | None = None
    via_transcript: bool | None = None
    repeat: int | None = None
    call_key: str | None = None
    look_alpha: float | None = None


_COLUMNS = [name for name in ImportedVerdict._fields if name not in ImportedVerdict._field_defaults]


class _Part(Generic[Value]):
    """Reads a few columns of each row. A file repeats its values, so each is read only once."""

    def __init__(self, read: Callable[[Row], Value], *columns: str) -> None:
        self._read, self._columns = read, columns
        self._seen: dict[str, Value] = {}

    def __call__(self, row: Row) -> Value:
        # By repr, since 1, 1.0 and true are equal as keys.
        cells = repr([*map(row.fields.get, self._columns)])
        if cells not in self._seen:
            if len(self._seen) > _MOST_REMEMBERED:
                self._seen.clear()
            self._seen[cells] = self._read(row)
        return self._seen[cells]


class _Reader:
    def __init__(self, default_judge: str) -> None:
        self._outcome = _Part(_outcome, "verdict", "p_first")
        self._setting = _Part(partial(_setting, default_judge), *_SETTING)
        self._sample_id = _Part(lambda row: row.identifier("sample_id"), "sample_id")
        self._first_length, self._second_length = (
            _Part(partial(number_in, name=name), name, "modality")
            for name in ("first_length", "second_length")
        )

    def verdict(self, row: Row) -> ImportedVerdict:
        outcome = self._outcome(row)
        judge, modality, *rest = self._setting(row)
        lengths = self._first_length(row), self._second_length(row)
        fields: list[Any] = [judge, modality, self._sample_id(row), *rest, *outcome, *lengths]
        return ImportedVerdict(*fields)


def read_verdicts(
    file: Path, default_judge: str, encoding: str | None = None
) -> Iterator[ImportedVerdict]:
    reader = _Reader(default_judge)
    is_export: dict[tuple[str, ...], bool] = {}
    for row in read_rows(file, [[name] for name in HEADER], encoding):
        if (columns := tuple(row.fields)) not in is_export:
            row.refuse_misspelt(_COLUMNS)
            if missing := [f"`{name}`" for name in HEADER if name not in columns]:
                raise row.error(
                    f"lacks {', '.join(missing)}. It has {', '.join(columns)}: rename them."
                )
            is_export[columns] = _EXPORT_MARKS.issubset(columns)
        yield _exported(file, row, reader) if is_export[columns] else reader.verdict(row)
    if not is_export:
        raise InputError(f"{file}: holds no verdict. Add rows under the header.")
    if not any({"verdict", "p_first"} & set(columns) for columns in is_export):
        raise InputError(f"{file}: has neither a `verdict` nor a `p_first` column. Add one.")


def _outcome(row: Row) -> tuple[str | None, float | None]:
    spelt = _unless_blank(row, "verdict").lower()
    if spelt not in _VERDICTS:
        raise row.error(f"the verdict {spelt!r} is unknown. Use 1, 2, tie, or nothing for failed.")
    p_first = number_in(row, "p_first")
    if p_first is not None and p_first > 1:
        raise row.error(f"p_first is {p_first:g}. Give a number from 0 to 1.")
    if spelt and p_first is not None:
        raise row.error("has both a verdict and a p_first. Keep one.")
    return _VERDICTS[spelt], p_first


def _setting(default_judge: str, row: Row) -> tuple[Any, ...]:
    """The values of the columns in `_SETTING`."""
    modality = row.text("modality").lower() or "text"
    if modality not in ("text", "audio"):
        raise row.error(f"the modality '{modality}' is unknown. Use text or audio.")
    return (
        row.text("judge") or default_judge,
        modality,
        row.text("variant").lower() or None,
        row.text("category") or None,
        row.text("axis").lower() or "overall",
        row.identifier("rater") if row.text("rater") else None,
        row.identifier("first_model"),
        row.identifier("second_model"),
    )


def _exported(file: Path, row: Row, reader: _Reader) -> ImportedVerdict:
    if file.suffix.lower() not in (*JSON_SUFFIXES, ".parquet"):
        # The apostrophe that keeps a spreadsheet from running the text.
        fields = {k: re.sub(r"^'(?=\s*[=+\-@])", "", row.text(k)) for k in row.fields}
        row = replace(row, fields=fields)
    verdict = reader.verdict(row)
    more: dict[str, Any] = {
        name: row.text(name) or None for name in ImportedVerdict._field_defaults
    }
    has_score = verdict.verdict is not None or verdict.p_first is not None
    if more["status"] not in _STATUSES or has_score != (more["status"] == "ok"):
        raise row.error("its status and its verdict disagree. Only the status ok has a verdict.")
    more["expected"] = _VERDICTS.get(row.text("expected").lower())
    more["via_transcript"] = row.text("via_transcript").lower() == "true"
    more["repeat"] = int(number_in(row, "repeat") or 1)
    more["look_alpha"] = number_in(row, "look_alpha")
    return verdict._replace(**more)


def _unless_blank(row: Row, name: str) -> str:
    """R, pandas and Excel each have their own way to write an empty result."""
    return "" if (text := row.text(name)).lower() in _BLANKS else text


def number_in(row: Row, name: str) -> float | None:
    if not (text := _unless_blank(row, name)):
        return None
    # 1.200 is a plain number of seconds, but no count of characters.
    marks = "," if row.text("modality").lower() == "audio" else ",."
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{marks}]\d{{3}}", text) and name != "p_first":
        raise row.error(f"{name} '{text}' could be thousands or decimals. Write 1200, or 1.2.")
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise row.error(f"{name} is '{text}'. Give a plain number that is not negative.")
    return round(number / 100, 15) if text.endswith("%") else number
