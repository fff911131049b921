"""The tables, their lineage and their checks, read from dbt_like_sql/."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from emo_assets.errors import InputError

# Marts go in DuckDB's default schema, so that they are reachable by bare name.
_SCHEMAS = {"staging": "staging", "intermediate": "intermediate", "marts": "main"}
CHECK_TARGET = re.compile(r"^-- *(blocks|warns): *(\w+) *$", re.MULTILINE)

Rows = Iterable[Mapping[str, Any]]


def columns(declared: str) -> dict[str, str]:
    """Each column's type, from SQL such as "name TEXT, size DOUBLE"."""
    fields = duckdb.dtype(f"STRUCT({declared})").children
    return {name: str(kind) for name, kind in fields}


@dataclass(frozen=True)
class SqlTable:
    name: str
    grain: str
    reads: tuple[str, ...]
    sql: str


@dataclass(frozen=True)
class FittedTable:
    """Built by Python, from a DataFrame of each table that it reads."""

    name: str
    grain: str
    reads: tuple[str, ...]
    columns: str
    fit: Callable[..., Rows]


@dataclass(frozen=True)
class Check:
    """A query for offending rows. One that blocks keeps the last good database in place."""

    name: str
    description: str
    table: str
    blocks: bool
    sql: str


@dataclass(frozen=True)
class TableGraph:
    tables: list[SqlTable | FittedTable]
    checks: list[Check]
    macros: str
    comments: dict[str, dict[str, str]]

    def comment(self, table: str, column: str) -> str | None:
        own = self.comments.get(table.partition(".")[2], {})
        return own.get(column) or self.comments["any"].get(column)


def load_graph(folder: Path, sources: Iterable[str], fitted: Sequence[FittedTable]) -> TableGraph:
    """Tables come in an order in which they can be built."""
    tables: dict[str, SqlTable | FittedTable] = {table.name: table for table in fitted}
    for layer, schema in _SCHEMAS.items():
        for file in sorted((folder / layer).glob("*.sql")):
            sql, grain, reads = _read(file)
            tables[f"{schema}.{file.stem}"] = SqlTable(f"{schema}.{file.stem}", grain, reads, sql)
    for table in tables.values():
        if unknown := set(table.reads) - set(tables) - set(sources):
            raise InputError(f"{folder}: {table.name} reads {min(unknown)}, which does not exist.")
    try:
        order = list(TopologicalSorter({n: t.reads for n, t in tables.items()}).static_order())
    except CycleError as error:
        raise InputError(f"{folder}: these tables read each other: {error.args[1]}") from None
    return TableGraph(
        [tables[name] for name in order if name in tables],
        [_check(file, tables) for file in sorted((folder / "checks").glob("*.sql"))],
        (folder / "macros.sql").read_text(encoding="utf-8"),
        tomllib.loads((folder / "columns.toml").read_text(encoding="utf-8")),
    )


def _read(file: Path) -> tuple[str, str, tuple[str, ...]]:
    sql = file.read_text(encoding="utf-8-sig")
    header = re.match(r"(--.*\n)+", CHECK_TARGET.sub("", sql))
    try:
        query, *others = sqlglot.parse(sql, read="duckdb")
    except sqlglot.errors.SqlglotError as error:
        raise InputError(f"{file}: {error}") from None
    if not header or others or not isinstance(query, exp.Query):
        raise InputError(f"{file}: needs a comment that gives its grain, then one SELECT.")
    own = {cte.alias for cte in query.find_all(exp.CTE)}
    named = [table for table in query.find_all(exp.Table) if table.name]
    for table in named:
        if not table.db and table.name not in own:
            raise InputError(f"{file}: give {table.name} its schema, as in main.{table.name}.")
    grain = " ".join(line[2:].strip() for line in header[0].splitlines())
    return sql, grain, tuple(sorted({f"{table.db}.{table.name}" for table in named if table.db}))


def _check(file: Path, tables: Mapping[str, object]) -> Check:
    sql, description, _ = _read(file)
    target = CHECK_TARGET.search(sql)
    if not target or f"main.{target[2]}" not in tables:
        raise InputError(f"{file}: needs a line `-- warns: TABLE` or `-- blocks: TABLE`.")
    return Check(file.stem, description, f"main.{target[2]}", target[1] == "blocks", sql)
