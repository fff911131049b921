"""The tables that are fitted in Python, from tables that the SQL has built."""

import pkgutil
from collections.abc import Callable

from emo_assets.db.lineage import FittedTable, Rows, columns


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
