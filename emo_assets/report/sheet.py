"""A table as it is shown. The page and the files for a paper are both made from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from emo_assets.report.formats import plain
from emo_assets.store.database import Table
from emo_assets.tables.findings.withheld import MEANINGS

Row = dict[str, Any]
DISTRUSTED = "†"
DISTRUST_NOTE = f"{DISTRUSTED} The judge failed a check here, so do not rely on these numbers."
DECIDED, WITHHELD = "*", "‡"
DECIDED_NOTE = f"An interval alone decides nothing: {DECIDED} marks what the findings decide."
MOST_ROWS = 300


class Decision(NamedTuple):
    """What the findings make of a number. Only `decisions.py` gives one."""

    # "better" or "worse", if it is decided.
    verdict: str = ""
    withheld: tuple[str, ...] = ()


def withheld_note(rules: Iterable[str]) -> str:
    meanings = "; ".join(MEANINGS[rule] for rule in dict.fromkeys(rules))
    return meanings and f"{WITHHELD} Not decided, whatever the interval says: {meanings}."


class Cell(NamedTuple):
    text: str
    # Set small, in brackets: an interval, as a rule.
    aside: str = ""
    link: str = ""
    is_number: bool = False
    # None for a number that compares nothing.
    decision: Decision | None = None
    # Of a judge's check.
    result: str = ""

    @property
    def colour(self) -> str:
        return self.decision.verdict if self.decision else self.result

    @property
    def mark(self) -> str:
        verdict, withheld = self.decision or Decision()
        return DECIDED if verdict else WITHHELD if withheld else ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.text, self.aside and f"({self.aside})", self.mark]))


Grid = tuple[list[str], list[list[Cell]]]


@dataclass
class Sheet:
    title: str
    # The table of results.duckdb that has its numbers in full.
    source: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    # Open on the page, and among the tables for a paper.
    is_open: bool = False
    # Whose numbers they are, for a caption away from the page.
    subject: str = ""
    is_users_own: bool = False

    def __post_init__(self) -> None:
        notes = [self.note]
        texts = [*self.columns, *(cell.text for row in self.rows for cell in row)]
        decisions = [cell.decision for row in self.rows for cell in row if cell.decision]
        if decisions:
            notes += [DECIDED_NOTE, withheld_note(r for own in decisions for r in own.withheld)]
        if any(DISTRUSTED in text for text in texts):
            notes.append(DISTRUST_NOTE)
        if len(self.rows) > MOST_ROWS:
            notes.append(f"These are the first {MOST_ROWS} of {len(self.rows):,} rows.")
        self.note, self.rows = " ".join(filter(None, notes)), self.rows[:MOST_ROWS]

    @property
    def caption(self) -> str:
        return f"{self.title}, {self.subject}" if self.subject else self.title

    @property
    def table(self) -> Table:
        return Table(self.columns, [tuple(map(str, row)) for row in self.rows])


def number(value: float, digits: int = 2) -> str:
    """With a true minus sign, which no spreadsheet takes for the start of a formula."""
    return f"{round(value, digits) + 0:.{digits}f}".replace("-", "−")


def estimate(row: Row, value: str, ends: str = "ci", digits: int = 2) -> Cell:
    """A value with its interval, which is in the columns ENDS_low and ENDS_high."""
    low, high = row.get(f"{ends}_low"), row.get(f"{ends}_high")
    if row[value] is None:
        return Cell("")
    if low is None or high is None:
        return Cell(number(row[value], digits), is_number=True)
    interval = f"{number(low, digits)}, {number(high, digits)}"
    return Cell(number(row[value], digits), interval, is_number=True)


def as_cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    if isinstance(value, float):
        # A price may be a small part of a cent.
        is_tiny = 1e-6 < abs(value) < 0.005
        return Cell(number(value, 5 if is_tiny else 2), is_number=True)
    return Cell(plain(value), is_number=type(value) is int)


Columns = Mapping[str, str | Callable[[Row], Any]]


def cells_of(row: Row, columns: Columns) -> list[Cell]:
    return [as_cell(row[of] if isinstance(of, str) else of(row)) for of in columns.values()]


def listing(rows: Iterable[Row], columns: Columns) -> Grid:
    """A line for each row. A column that is empty throughout is left out."""
    lines = [cells_of(row, columns) for row in rows]
    kept = [n for n in range(len(columns)) if any(line[n].text for line in lines)]
    return [list(columns)[n] for n in kept], [[line[n] for n in kept] for line in lines]


def pivot(
    rows: Iterable[Row],
    labels: Columns,
    across: Callable[[Row], str],
    cell: Callable[[Row], Any],
    order: Sequence[str] = (),
) -> Grid:
    """A line for each set of labels, and a column for each value of `across`."""
    lines: dict[tuple[Cell, ...], dict[str, Cell]] = {}
    for row in rows:
        lines.setdefault(tuple(cells_of(row, labels)), {})[across(row)] = as_cell(cell(row))
    present = dict.fromkeys(name for line in lines.values() for name in line)
    names = list(dict.fromkeys([*(name for name in order if name in present), *present]))
    body = [[*key, *(line.get(name, Cell("")) for name in names)] for key, line in lines.items()]
    return [*labels, *names], body
