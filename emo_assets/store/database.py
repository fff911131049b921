"""results.duckdb. It is only ever replaced whole, so a reader never blocks a run."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from emo_assets.errors import InputError
from emo_assets.progress import say
from emo_assets.store.files import sha256_of, write_atomically

if TYPE_CHECKING:
    import pandas

FILE_NAME = "results.duckdb"
_CHECKSUM = ".results.sha256"


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[tuple[Any, ...]]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        columns = zip(*self.rows, strict=True) if self.rows else ([] for _ in self.columns)
        return [
            any(isinstance(value, int | float | Decimal) for value in column) for column in columns
        ]

    def dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def query(self, sql: str, parameters: Sequence[Any] | None = None) -> Table:
        cursor = self._connection.execute(sql, parameters)
        if cursor is None or not cursor.description:
            return Table([], [])
        return Table([column[0] for column in cursor.description], cursor.fetchall())

    def dicts(self, sql: str, parameters: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        return self.query(sql, parameters).dicts()

    def stream(self, sql: str) -> Iterator[dict[str, Any]]:
        """No other query may be made until its end."""
        cursor = self._connection.execute(sql)
        names = [column[0] for column in cursor.description]
        while rows := cursor.fetchmany(10_000):
            yield from Table(names, rows).dicts()

    def frame(self, sql: str, parameters: Sequence[Any] | None = None) -> "pandas.DataFrame":
        return self._connection.execute(sql, parameters).df()

    def fingerprint(self) -> str:
        return self.query("SELECT fingerprint FROM meta.build").rows[0][0]


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def open_database(
    data_dir: Path, prepare: Callable[[duckdb.DuckDBPyConnection], None] = lambda connection: None
) -> Iterator[Database]:
    path = data_dir / FILE_NAME
    if not path.exists():
        raise InputError(f"{path}: no results yet. Run `emo run` or `emo import verdicts` first.")
    try:
        # Attached, not opened: DuckDB would hand back a file that this process opened earlier.
        with duckdb.connect() as connection:
            prepare(connection)
            connection.execute(f"ATTACH {literal(path)} AS results (READ_ONLY); USE results")
            yield Database(connection)
    except duckdb.Error as error:
        is_locked = "lock" in str(error).lower() and isinstance(error, duckdb.IOException)
        fix = " Another client has it open for writing: use `duckdb -readonly`."
        raise InputError(f"{path}: {error}{fix if is_locked else ''}") from None


def built_from(data_dir: Path) -> str | None:
    """The fingerprint of the study that the database shows, if it can be read."""
    try:
        with open_database(data_dir) as database:
            return database.fingerprint()
    except InputError:
        return None


def swap_in(built: Path, data_dir: Path) -> None:
    """A database that someone has written to is kept, under another name."""
    path, checksum = data_dir / FILE_NAME, data_dir / _CHECKSUM
    # An open client has its writes in this log, which would not match the new file.
    log = data_dir / f"{FILE_NAME}.wal"
    is_changed = checksum.exists() and checksum.read_text() != sha256_of(path)
    if path.exists() and (is_changed or log.exists()):
        kept = data_dir / f"results-edited-{time.strftime('%Y%m%d-%H%M%S')}.duckdb"
        path.replace(kept)
        if log.exists():
            log.replace(f"{kept}.wal")
        say(f"{path} was changed after it was built, so it is kept as {kept.name}.")
    log.unlink(missing_ok=True)
    checksum.unlink(missing_ok=True)
    built.replace(path)
    write_atomically(checksum, str(sha256_of(path)).encode())
