"""JSON, JSON Lines, CSV and xlsx files as rows that know where they came from."""

import csv
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError
from emo_assets.records import MAX_REPLY_CHARACTERS

MAX_FILE_MB = 500
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TITLE_ROWS = 30


@dataclass(frozen=True)
class Row:
    file: Path
    place: str
    fields: dict[str, Any]

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, {self.place}: {message}")

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        if isinstance(value, list | dict):
            raise self.error(f"`{name}` must be text. Put it in quotes.")
        if isinstance(value, str) and len(value) > MAX_REPLY_CHARACTERS:
            raise self.error(f"`{name}` is over {MAX_REPLY_CHARACTERS} characters. Shorten it.")
        try:
            return clean(value)
        except UnicodeEncodeError:
            raise self.error(f"`{name}` holds half of a character. Type it again.") from None

    def required(self, name: str) -> str:
        if not (value := self.text(name)):
            raise self.error(f"`{name}` is empty or missing. Fill it in.")
        return value

    def identifier(self, name: str) -> str:
        """A spreadsheet turns the id 7 into 7.0."""
        value = self.required(name)
        return value[:-2] if value.endswith(".0") and value[:-2].isdigit() else value

    def child(self, place: str, value: Any) -> "Row":
        return _object_row(self.file, f"{self.place}, {place}", value)

    def refuse_misspelt(self, known: Collection[str]) -> None:
        """Other columns are allowed, but a near miss would silently go unused."""
        for name in self.fields.keys() - known:
            if near := get_close_matches(name, set(known) - self.fields.keys(), n=1, cutoff=0.8):
                raise self.error(f"`{name}` is unknown. Did you mean `{near[0]}`?")


def clean(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.encode().decode())
        text = text.replace("\xa0", " ").replace("\u200b", "").replace("\ufeff", "")
    return text.replace("\r\n", "\n").strip()


def read_rows(file: Path, header: Collection[str], encoding: str | None = None) -> Iterator[Row]:
    """`header` holds the columns by which a table's header is told from a title above it."""
    suffix = file.suffix.lower()
    if not file.is_file():
        raise InputError(f"{file}: no such file. Check the path.")
    if file.stat().st_size > MAX_FILE_MB * 1e6:
        raise InputError(f"{file}: over the limit of {MAX_FILE_MB} MB. Split it.")
    if suffix == ".xlsx":
        return _workbook_rows(file, header)
    if suffix in JSON_SUFFIXES:
        return _json_rows(file, _read_text(file, encoding))
    if suffix in (".csv", ".tsv", ".txt"):
        return _csv_rows(file, _read_text(file, encoding), header)
    raise InputError(f"{file}: unknown file type. Save it as .json, .jsonl, .csv or .xlsx.")


def _read_text(file: Path, encoding: str | None) -> str:
    try:
        return file.read_text(encoding=encoding or "utf-8-sig").removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{file}: not {encoding or 'UTF-8'} text. Korean Excel saves CSV as CP949: pass "
            "--encoding cp949 (or utf-16) to `emo pool` or `emo import`, or save it as UTF-8."
        ) from None
    except LookupError:
        raise InputError(f"--encoding: '{encoding}' is unknown. Try cp949 or utf-16.") from None


def column_name(name: Any) -> str:
    return re.sub(r"[\s-]+", "_", clean(name).lower())


def _object_row(file: Path, place: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise InputError(f"{file}, {place}: expected an object in {{braces}}.")
    return Row(file, place, {column_name(name): field for name, field in value.items()})


def _json_rows(file: Path, text: str) -> Iterator[Row]:
    def parse(source: str, first_line: int) -> Any:
        try:
            return json.loads(source)
        except json.JSONDecodeError as error:
            place = f"line {first_line + error.lineno - 1}, column {error.colno}"
            raise InputError(f"{file}, {place}: not valid JSON ({error.msg}). Mend it.") from None
        except (RecursionError, ValueError):
            raise InputError(f"{file}: nested too deeply, or holds an endless number.") from None

    if text.lstrip().startswith("[") or file.suffix.lower() == ".json":
        items = parse(text, 1)
        if not isinstance(items, list):
            raise InputError(f"{file}: expected a list. Put the entries in [brackets].")
        for number, item in enumerate(items, 1):
            yield _object_row(file, f"entry {number}", item)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield _object_row(file, f"line {number}", parse(line, number))


def _csv_rows(file: Path, text: str, header: Collection[str]) -> Iterator[Row]:
    top = text[:20_000].split("\n")[:_TITLE_ROWS]

    def columns_found(delimiter: str) -> int:
        lines = (line.replace('"', "").split(delimiter) for line in top)
        return max(len(set(header) & set(map(column_name, cells))) for cells in lines)

    csv.field_size_limit(MAX_FILE_MB * 10**6)
    delimiter = max(",;\t|", key=columns_found)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        yield from _table_rows(file, "row", reader, header)
    except csv.Error as error:
        fix = 'Check its quotes: a " inside a quoted cell is written "".'
        raise InputError(f"{file}, line {reader.line_num}: {error}. {fix}") from None


def _workbook_rows(file: Path, header: Collection[str]) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(file) as archive:
            is_huge = sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_MB * 1e6
        sheets = {} if is_huge else _sheets(file)
    except Exception:
        # A cut file fails in the zip, the XML or openpyxl, each with errors of its own.
        raise InputError(f"{file}: not a whole xlsx workbook. Save it again as .xlsx.") from None
    if not sheets:
        raise InputError(f"{file}: has no sheet, or unpacks to over {MAX_FILE_MB} MB. Split it.")
    tables = [
        title
        for title, lines in sheets.items()
        if any(set(header) <= set(map(column_name, cells)) for cells in lines[:_TITLE_ROWS])
    ]
    if len(tables) > 1:
        raise InputError(f"{file}: several sheets hold a table ({', '.join(tables)}). Keep one.")
    title = (tables or list(sheets))[0]
    return _table_rows(file, f"sheet {title}, row", sheets[title], header)


def _sheets(file: Path) -> dict[str, list[Sequence[Any]]]:
    """As a stream: otherwise one styled cell, far off, makes a cell of all that lies between."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    def cells(values: Sequence[Any]) -> Sequence[Any]:
        width = max((n for n, value in enumerate(values, 1) if value is not None), default=0)
        return tuple(unescape(v) if isinstance(v, str) else v for v in values[:width])

    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()
        return {sheet.title: list(map(cells, sheet.values)) for sheet in workbook.worksheets}


def _table_rows(
    file: Path, unit: str, lines: Iterable[Sequence[Any]], header: Collection[str]
) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    missing = set(header)
    for _, cells in islice(numbered, _TITLE_ROWS):
        names = [column_name(cell) for cell in cells]
        missing = min(missing, set(header) - set(names), key=len)
        if not missing:
            break
    else:
        needed = ", ".join(header)
        raise InputError(f"{file}: no header with `{min(missing)}`. It needs the columns {needed}.")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{file}: the header has `{twice[0]}` twice. Rename one.")
    while not names[-1]:
        names.pop()
    for number, cells in numbered:
        if not any(cell is not None and str(cell).strip() for cell in cells):
            continue
        row = Row(file, f"{unit} {number}", dict(zip_longest(names, cells[: len(names)])))
        if any(map(clean, cells[len(names) :])):
            raise row.error("more cells than the header. Put quotes around text with a comma.")
        # Files that were joined end to end repeat their header.
        if not all(column_name(row.fields.get(name)) == name for name in header):
            yield row
