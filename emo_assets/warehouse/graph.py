"""Every table of a study: the SQL files, with the raw tables under them and the fitted ones."""

from functools import cache

from emo_assets.bundle import SQL_DIR
from emo_assets.db.lineage import TableGraph, load_graph
from emo_assets.warehouse.fitted import FITTED_TABLES
from emo_assets.warehouse.raw import RAW_TABLES


@cache
def table_graph() -> TableGraph:
    return load_graph(SQL_DIR, RAW_TABLES, FITTED_TABLES)
