"""Builds the database aside, checks it, and swaps it in."""

import glob
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path
from typing import Any

import duckdb

from emo_assets.errors import WorkLeft
from emo_assets.progress import counted, doing
from emo_assets.store.database import FILE_NAME, Database, Table, literal, swap_in
from emo_assets.tables.lineage import Check, Rows, SqlTable, TableGraph, columns
from emo_assets.tables.own_sql import OwnQuery, build_own

# Most tables are small, and each takes at least one block.
_CONFIG: dict[str, Any] = {"memory_limit": "2GB", "default_block_size": 16_384}
_PREVIEW_ROWS = 10


class CheckFailed(WorkLeft):
    """The new tables were dropped, and the last good ones are still in place."""

    def __init__(self, outcomes: Mapping[Check, tuple[int, Table]]) -> None:
        broken = [
            f"{check.name} ({check.description} The first of {count}: {first.rows[0]})"
            for check, (count, first) in outcomes.items()
            if count
        ]
        super().__init__(f"the tables were not replaced, as they fail {' and '.join(broken)}")
        # Of every check that blocks: how many rows offend, and the first few.
        self.outcomes = outcomes


@dataclass(frozen=True)
class Source:
    """A raw table: rows in memory, or JSON Lines files that are already on disk."""

    columns: dict[str, str]
    rows: Rows = ()
    files: Sequence[Path] = ()
    # A log may end in a line that a crash tore.
    skips_bad_lines: bool = False


@dataclass(frozen=True)
class Function:
    """A Python function that the SQL may call. Its first arguments are rate, se and n_dialogues."""

    call: Callable[..., Any]
    returns: str
    further: tuple[str, ...] = ()


@dataclass(frozen=True)
class Description:
    name: str
    n_rows: int
    # Each as its name, type and comment.
    columns: list[tuple[Any, ...]]
    head: Table


@doing("Building the tables")
def build(
    data_dir: Path,
    graph: TableGraph,
    sources: Mapping[str, Source],
    functions: Mapping[str, Function],
    fingerprint: str,
    own: Collection[OwnQuery] = (),
    before_foreign_sql: Callable[[], None] | None = None,
) -> None:
    """The caller holds the lock that makes this the only build.

    With `before_foreign_sql`, `own` is someone else's, and may reach no file, network or setting.
    """
    aside = data_dir / ".building"
    shutil.rmtree(aside, ignore_errors=True)
    aside.mkdir(parents=True)
    try:
        with duckdb.connect(aside / FILE_NAME, config=_CONFIG) as db:
            for schema in ("raw", "staging", "intermediate", "meta"):
                db.execute(f"CREATE SCHEMA {schema}")
            add_macros(db, graph.macros, functions)
            for name, source in sources.items():
                db.execute(f"CREATE VIEW {name} AS {_select(source, aside / name)}")
            _build_tables(db, graph, aside)
            outcomes = {c: run_check(Database(db), c) for c in graph.checks if c.blocks}
            if any(count for count, _ in outcomes.values()):
                raise CheckFailed(outcomes)
            if before_foreign_sql:
                db.execute("SET enable_external_access = false; SET lock_configuration = true")
                before_foreign_sql()
            build_own(db, own, reads_files=not before_foreign_sql)
            db.execute("DROP SCHEMA raw CASCADE")
            db.execute(f"CREATE TABLE meta.build AS SELECT {literal(fingerprint)} AS fingerprint")
        swap_in(aside / FILE_NAME, data_dir)
    except (duckdb.InvalidInputException, duckdb.OperationalError, duckdb.FatalException) as error:
        raise WorkLeft(f"the tables were not replaced: {error}") from None
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def add_macros(
    db: duckdb.DuckDBPyConnection, macros: str, functions: Mapping[str, Function]
) -> None:
    for name, function in functions.items():
        _register(db, name, function)
    db.execute(macros)


def run_check(database: Database, check: Check) -> tuple[int, Table]:
    """How many rows offend, and the first few."""
    [(count,)] = database.query(f"SELECT count(*) FROM ({check.sql})").rows
    return count, database.query(f"FROM ({check.sql}) ORDER BY ALL LIMIT {_PREVIEW_ROWS}")


def describe(database: Database, names: Sequence[str]) -> Iterator[Description]:
    columns = defaultdict(list)
    for name, *column in database.query(
        "SELECT schema_name || '.' || table_name, column_name, data_type, comment "
        "FROM duckdb_columns() WHERE database_name = current_database() ORDER BY column_index"
    ).rows:
        columns[name].append(tuple(column))
    for name in names:
        quoted = '{}."{}"'.format(*name.split("."))
        head = database.query(f"FROM {quoted} LIMIT {_PREVIEW_ROWS}")
        count = len(head.rows)
        if count == _PREVIEW_ROWS:
            [(count,)] = database.query(f"SELECT count(*) FROM {quoted}").rows
        yield Description(name, count, columns[name], head)


def _build_tables(db: duckdb.DuckDBPyConnection, graph: TableGraph, aside: Path) -> None:
    frame = cache(lambda name: db.table(name).df())
    db.begin()
    for table in counted("Building the tables", graph.tables):
        if isinstance(table, SqlTable):
            query = table.sql
        else:
            rows = table.fit(*map(frame, table.reads))
            declared = columns(table.columns)
            fitted = _select(Source(declared, rows), aside / table.name)
            rounded = (
                f'round("{column}", 9) AS "{column}"' if kind == "DOUBLE" else f'"{column}"'
                for column, kind in declared.items()
            )
            query = f"SELECT {', '.join(rounded)} FROM ({fitted}) ORDER BY ALL"
        db.execute(f"CREATE TABLE {table.name} AS {query}")
        comments = [f"COMMENT ON TABLE {table.name} IS {literal(table.grain)}"]
        for column in db.table(table.name).columns if table.name.startswith("main.") else []:
            if comment := graph.comment(table.name, column):
                comments.append(f'COMMENT ON COLUMN {table.name}."{column}" IS {literal(comment)}')
        db.execute(";".join(comments))
    db.commit()


def _register(db: duckdb.DuckDBPyConnection, name: str, function: Function) -> None:
    @wraps(function.call)
    def call(rate: float | None, *others: Any) -> Any:
        return None if rate is None else function.call(rate, *others)

    types: list[Any] = [db.dtype(k) for k in ("DOUBLE", "DOUBLE", "BIGINT", *function.further)]
    special: Any = "special"
    db.create_function(name, call, types, db.dtype(function.returns), null_handling=special)


def _select(source: Source, scratch: Path) -> str:
    """Rows go through a file with declared types, so that an empty column keeps its type."""
    with scratch.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, default=str) + "\n" for row in source.rows)
    # DuckDB takes a path as a pattern, and a folder's name may hold brackets.
    paths = [literal(glob.escape(str(path))) for path in (scratch, *source.files)]
    types = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in source.columns.items())
    options = f"format = 'newline_delimited', columns = {{{types}}}, hive_partitioning = false"
    options += f", ignore_errors = {source.skips_bad_lines}"
    return f"SELECT * FROM read_json([{', '.join(paths)}], {options})"
