"""JSON, JSON Lines, CSV, xlsx and parquet files as rows."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError
from emo_assets.pool.parquet import parquet_rows
from emo_assets.pool.rows import Row, clean, column_name, object_row

MAX_FILE_MB = 500
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TITLE_ROWS = 30
_MOST_COLUMNS_NAMED = 25
# The columns that a table must have, each with the names that it may go by.
Header = Sequence[Sequence[str]]


class NoHeader(InputError):
    def __init__(self, file: Path, missing: Sequence[str], found: Sequence[str]) -> None:
        columns = f"Its columns are: {listed(found)}." if any(found) else "It has no columns."
        super().__init__(f"{file}: no header with `{missing[0]}`. {columns}")


def read_rows(file: Path, header: Header, encoding: str | None = None) -> Iterator[Row]:
    """`header` holds the columns by which a table's header is told from a title above it."""
    suffix = file.suffix.lower()
    if not file.is_file():
        raise InputError(f"{file}: no such file. Check the path.")
    if file.stat().st_size > MAX_FILE_MB * 1e6:
        raise InputError(f"{file}: over the limit of {MAX_FILE_MB} MB. Split it.")
    if suffix == ".xlsx":
        return _workbook_rows(file, header)
    if suffix == ".parquet":
        return parquet_rows(file)
    if suffix in JSON_SUFFIXES:
        return _json_rows(file, _read_text(file, encoding))
    if suffix in (".csv", ".tsv", ".txt"):
        return _csv_rows(file, _read_text(file, encoding), header)
    raise InputError(
        f"{file}: unknown file type. Save it as .json, .jsonl, .csv, .xlsx or .parquet."
    )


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
            yield object_row(file, f"entry {number}", item)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield object_row(file, f"line {number}", parse(line, number))


def lacking(header: Header, names: Iterable[Any]) -> list[str]:
    present = set(map(column_name, names))
    return [column[0] for column in header if present.isdisjoint(column)]


def listed(names: Iterable[str]) -> str:
    shown = [name[:40] for name in names if name]
    return ", ".join(shown[:_MOST_COLUMNS_NAMED]) + (", …" if shown[_MOST_COLUMNS_NAMED:] else "")


def _csv_rows(file: Path, text: str, header: Header) -> Iterator[Row]:
    top = text[:20_000].split("\n")[:_TITLE_ROWS]

    def misfit(delimiter: str) -> tuple[int, int]:
        lines = [line.replace('"', "").split(delimiter) for line in top]
        return min(len(lacking(header, cells)) for cells in lines), -len(lines[0])

    csv.field_size_limit(MAX_FILE_MB * 10**6)
    delimiter = min(",;\t|", key=misfit)
    lines: Iterable[list[str]] = _quoted_lines(file, text, delimiter)
    if "_comma_" in text:
        lines = _escaped_lines(text, delimiter, lines)
    return _table_rows(file, "row", lines, header)


def _quoted_lines(file: Path, text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    fix = 'Put that cell in quotes, and write each " inside it as "".'
    last_line = 0
    try:
        for cells in reader:
            if reader.line_num > last_line + 1 and _are_whole_rows(cells, delimiter):
                raise InputError(
                    f'{file}, line {last_line + 1}: a quote (") opens a cell that runs on to line '
                    f"{reader.line_num}, over what look like rows of their own. {fix} If it is one "
                    "cell, save the file as xlsx."
                )
            last_line = reader.line_num
            yield cells
    except csv.Error as error:
        problem = f'a quote (") is left open, or closes in mid-cell ({error})'
        raise InputError(f"{file}, line {last_line + 1}: {problem}. {fix}") from None


def _are_whole_rows(cells: list[str], delimiter: str) -> bool:
    """Whether the first two lines of a record would each be a row, were its quotes only text."""
    for index, cell in enumerate(cells):
        first, is_broken, rest = cell.partition("\n")
        if is_broken:
            second, goes_on, _ = rest.partition("\n")
            pieces = second.split(delimiter)
            n_first = index + 1 + first.count(delimiter)
            n_second = len(pieces) + (0 if goes_on else len(cells) - index - 1)
            # In prose a space follows each comma.
            is_prose = not pieces[0] or any(piece.startswith(" ") for piece in pieces)
            return 1 < len(cells) <= min(n_first, n_second) and not is_prose
    return False


def _escaped_lines(text: str, delimiter: str, as_csv: Iterable[list[str]]) -> list[list[str]]:
    """EmpatheticDialogues escapes its commas and not its quotes, unless it was saved again.

    Two of its files also have a last column with no name, which holds other dialogues' replies.
    """
    try:
        lines = list(as_csv)
    except InputError:
        lines = [line.split(delimiter) for line in text.split("\n")]
    is_as_shipped = lines[0][-2:] == ["selfeval", "tags"]
    return [cells[: len(lines[0])] for cells in lines] if is_as_shipped else lines


def _workbook_rows(file: Path, header: Header) -> Iterator[Row]:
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
        if any(not lacking(header, cells) for cells in lines[:_TITLE_ROWS])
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
    file: Path, unit: str, lines: Iterable[Sequence[Any]], header: Header
) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    seen: list[list[str]] = []
    for _, cells in islice(numbered, _TITLE_ROWS):
        names = [column_name(cell) for cell in cells]
        if not lacking(header, names):
            break
        seen.append(names)
    else:
        nearest = min(seen or [[]], key=lambda own: (len(lacking(header, own)), not any(own[1:])))
        raise NoHeader(file, lacking(header, nearest), nearest)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{file}: the header has `{twice[0]}` twice. Rename one.")
    while not names[-1]:
        names.pop()
    required = [name for name in names if any(name in column for column in header)]
    for number, cells in numbered:
        if not any(cell is not None and str(cell).strip() for cell in cells):
            continue
        row = Row(file, f"{unit} {number}", dict(zip_longest(names, cells[: len(names)])))
        if len(cells) > len(names) and any(map(clean, cells[len(names) :])):
            raise row.error("more cells than the header. Put quotes around text with a comma.")
        # Files that were joined end to end repeat their header.
        if not all(column_name(row.fields[name]) == name for name in required):
            yield row
