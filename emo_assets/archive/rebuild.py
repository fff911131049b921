"""Builds the tables from the raw rows and the SQL of an export."""

from collections.abc import Callable, Sequence
from pathlib import Path

from emo_assets.archive.contents import raw_file
from emo_assets.db.build import Source, build
from emo_assets.db.lineage import columns
from emo_assets.db.own_sql import load_own
from emo_assets.warehouse.graph import sql_functions, table_graph
from emo_assets.warehouse.raw import RAW_TABLES


def rebuild(
    folder: Path, pool_columns: Sequence[str], before_own_sql: Callable[[], None] = lambda: None
) -> None:
    further = {"raw.sample_attributes": dict.fromkeys(pool_columns, "VARCHAR")}
    sources = {
        name: Source(columns(raw.columns) | further.get(name, {}), files=[folder / raw_file(name)])
        for name, raw in RAW_TABLES.items()
    }
    own = load_own(folder / "sql", table_graph())
    build(folder, table_graph(), sources, sql_functions(), "", own, before_own_sql)
