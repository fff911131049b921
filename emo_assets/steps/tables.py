"""The table graph of a study: SQL files, the raw tables under them, and the fitted ones."""

import pkgutil
from collections.abc import Callable
from functools import cache

from emo_assets.bundle import SQL_DIR
from emo_assets.steps.raw_tables import RAW_TABLES
from emo_assets.store.table_graph import FittedTable, Rows, TableGraph, columns, load_graph


def _later(path: str) -> Callable[..., Rows]:
    """Dagster loads this graph in every process, and the statistics are slow to import."""
    return lambda *frames: pkgutil.resolve_name(f"emo_assets.stats.{path}")(*frames)


FITTED_TABLES = [
    FittedTable(
        "main.leaderboard",
        "One row per judge, axis and model.",
        ("intermediate.matches",),
        columns(
            "judge modality axis model strength:DOUBLE rating:DOUBLE ci_low:DOUBLE ci_high:DOUBLE "
            "strength_low:DOUBLE strength_high:DOUBLE n_verdicts:BIGINT component:BIGINT warning"
        ),
        _later("leaderboard:leaderboard"),
    ),
    FittedTable(
        "main.winrate_length_controlled",
        "One row per judge, model, opponent and axis whose replies have lengths.",
        ("intermediate.matches",),
        columns(
            "judge modality model opponent axis n_samples:BIGINT winrate:DOUBLE ci_low:DOUBLE "
            "ci_high:DOUBLE raw_winrate:DOUBLE length_unit share_longer:DOUBLE length_slope:DOUBLE "
            "warning"
        ),
        _later("length_control:length_controlled"),
    ),
    FittedTable(
        "main.variant_contrasts",
        "One row per contrast: for each model's accuracy, and each judge, oriented pair and axis.",
        ("intermediate.matches", "intermediate.labels", "raw.settings"),
        columns(
            "measure judge modality model opponent axis kind variant baseline text_judge "
            "n_samples:BIGINT difference:DOUBLE ci_low:DOUBLE ci_high:DOUBLE p_value:DOUBLE "
            "p_holm:DOUBLE warning"
        ),
        _later("contrasts:variant_contrasts"),
    ),
]


@cache
def table_graph() -> TableGraph:
    return load_graph(SQL_DIR, RAW_TABLES, FITTED_TABLES)
