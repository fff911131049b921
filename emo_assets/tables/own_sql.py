"""The user's own tables and checks. One that is wrong is named, and harms no other."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import exp

from emo_assets.store.database import Database
from emo_assets.tables.lineage import CHECK_TARGET, Check, TableGraph

_LAYERS = ("marts", "checks")


@dataclass(frozen=True)
class OwnQuery:
    file: Path
    # The table that it makes. A check's offending rows are kept as a table too.
    name: str
    description: str
    reads: tuple[str, ...] = ()
    sql: str = ""
    check: Check | None = None
    # Why it cannot be run at all.
    problem: str | None = None

    @property
    def is_table(self) -> bool:
        return self.name.startswith("main.")


def own_files(folder: Path) -> list[Path]:
    found = (file for layer in _LAYERS for file in sorted((folder / layer).glob("[!.]*")))
    return [file for file in found if file.suffix.lower() == ".sql"]


def load_own(folder: Path, ours: TableGraph) -> list[OwnQuery]:
    """In an order in which they can be built."""
    taken = {table.name for table in ours.tables} | {f"checks.{c.name}" for c in ours.checks}
    files = own_files(folder)
    known = {t.name for t in ours.tables} | {_name(f) for f in files if f.parent.name == "marts"}
    queries: dict[str, OwnQuery] = {}
    for file in files:
        query = _read(file, known)
        if query.name in taken or query.name in queries:
            problem = "a table or check of that name exists. Rename the file."
            query = OwnQuery(file, f"{query.name}_{len(queries)}", "", problem=problem)
        queries[query.name] = query
    while True:
        try:
            order = TopologicalSorter({n: q.reads for n, q in queries.items()}).static_order()
            return [queries[name] for name in order if name in queries]
        except CycleError as error:
            problem = f"it reads itself, through {' and '.join(error.args[1][1:])}."
            for name in error.args[1]:
                queries[name] = replace(queries[name], reads=(), problem=problem)


def build_own(
    db: duckdb.DuckDBPyConnection, queries: Collection[OwnQuery], reads_files: bool
) -> None:
    db.execute("CREATE SCHEMA checks; CREATE TABLE meta.own_sql (name VARCHAR, problem VARCHAR)")
    for query in queries:
        problem = query.problem
        try:
            if reads_files:
                # So that it may join a CSV file that lies beside the study.
                db.execute("SET file_search_path = ?", [str(query.file.parents[2])])
            if not problem:
                db.execute(f"CREATE TABLE {_quoted(query.name)} AS {query.sql}")
        except duckdb.Error as error:
            problem = " ".join(str(error).partition("\n\nLINE")[0].split())
        problem = problem and f"{query.file}: {problem}"
        db.execute("INSERT INTO meta.own_sql VALUES (?, ?)", [query.name, problem])


def own_problems(database: Database) -> dict[str, str]:
    """By name, the message of each that could not be built."""
    return dict(database.query("FROM meta.own_sql WHERE problem IS NOT NULL").rows)


def _name(file: Path) -> str:
    schema = "main" if file.parent.name == "marts" else "checks"
    return f"{schema}.{re.sub('[^a-z0-9]', '_', file.stem.lower())}"


def _quoted(name: str) -> str:
    return '{}."{}"'.format(*name.split("."))


def _read(file: Path, known: Collection[str]) -> OwnQuery:
    query = OwnQuery(file, _name(file), f"From {file.parent.name}/{file.name}.")
    if not re.fullmatch(r"[A-Za-z0-9_ -]+", file.stem):
        return replace(query, problem="name the file with a to z, digits and '_'.")
    try:
        sql = file.read_text(encoding="utf-8-sig")
        statements = duckdb.extract_statements(sql)
    except UnicodeDecodeError:
        return replace(query, problem="not UTF-8 text. Save it again as UTF-8.")
    except (duckdb.Error, OSError) as error:
        return replace(query, problem=" ".join(str(error).split()))
    # A PIVOT is two statements to DuckDB: the first finds its columns.
    is_pivot = re.search(r"\bPIVOT\b", sql, re.IGNORECASE) and ";" not in sql.rstrip().rstrip(";")
    if [s.type for s in statements] != [duckdb.StatementType.SELECT] and not is_pivot:
        return replace(query, problem="it must hold one SELECT, and nothing else.")
    reads = tuple(sorted(set(_tables_in(sql)) & set(known)))
    header = re.match(r"(--.*\n)*", CHECK_TARGET.sub("", sql).lstrip())
    words = " ".join(line.strip("- ") for line in header[0].splitlines()) if header else ""
    query = replace(query, description=words or query.description, reads=reads, sql=sql)
    if file.parent.name == "marts":
        return query
    target = CHECK_TARGET.search(sql)
    marts = (name for name in reads if name.startswith("main."))
    table = f"main.{target[2].lower()}" if target else next(marts, None)
    if table is None or table not in known:
        return replace(query, problem="it needs a line `-- warns: TABLE` that names a table.")
    blocks = bool(target and target[1] == "blocks")
    about = query.name.partition(".")[2], query.description, table, blocks
    return replace(query, check=Check(*about, f"FROM {_quoted(query.name)}"))


def _tables_in(sql: str) -> Iterator[str]:
    # DuckDB has accepted it. What sqlglot cannot read only lacks its lineage.
    with suppress(sqlglot.errors.SqlglotError):
        for query in filter(None, sqlglot.parse(sql, read="duckdb")):
            own = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
            for table in query.find_all(exp.Table):
                if table.db or table.name.lower() not in own:
                    yield f"{table.db or 'main'}.{table.name}".lower()
