"""Every table of a study: the SQL files, with the raw tables under them and the fitted ones."""

from functools import cache

from emo_assets.bundle import SQL_DIR
from emo_assets.study.schema import Study
from emo_assets.tables.build import Function
from emo_assets.tables.fitted import FITTED_TABLES
from emo_assets.tables.lineage import TableGraph, load_graph
from emo_assets.tables.own_sql import OwnQuery, load_own
from emo_assets.tables.raw import RAW_TABLES


@cache
def table_graph() -> TableGraph:
    return load_graph(SQL_DIR, RAW_TABLES, FITTED_TABLES)


def own_queries(study: Study) -> list[OwnQuery]:
    return load_own(study.sql_path, table_graph())


def sql_functions() -> dict[str, Function]:
    from emo_assets.stats import intervals

    return {
        "interval_low": Function(intervals.interval_low, "DOUBLE", ("DOUBLE",)),
        "interval_high": Function(intervals.interval_high, "DOUBLE", ("DOUBLE",)),
        "more_dialogues": Function(intervals.more_dialogues, "BIGINT"),
    }
