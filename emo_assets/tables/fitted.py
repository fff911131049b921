"""The tables that are fitted in Python, from tables that the SQL has built."""

import importlib
import pkgutil
from collections.abc import Callable

from emo_assets.tables.findings import FINDINGS_READ
from emo_assets.tables.lineage import FittedTable, Rows


def import_statistics() -> None:
    """For a process that has to wait before it can build."""
    for module in ("stats.leaderboard", "stats.length_control", "tables.findings.table"):
        importlib.import_module(f"emo_assets.{module}")


def _later(path: str) -> Callable[..., Rows]:
    """Dagster loads this graph in every process, and the statistics are slow to import."""
    return lambda *frames: pkgutil.resolve_name(f"emo_assets.{path}")(*frames)


_ABOUT_VARIANTS = ("staging.variants", "intermediate.unequal_variants")
_ABOUT_SCORES = ("intermediate.score_outcomes", "intermediate.rater_scores")
_MEAN_SCORE = (
    "n_samples BIGINT, mean DOUBLE, se DOUBLE, ci_low DOUBLE, ci_high DOUBLE, n_raters BIGINT"
)
_HEARD = "model TEXT, task TEXT, judge TEXT, modality TEXT, variant TEXT"
FITTED_TABLES = [
    FittedTable(
        "main.leaderboard",
        "One row per judge, axis and model.",
        ("intermediate.matches", "staging.settings"),
        "judge TEXT, modality TEXT, axis TEXT, model TEXT, strength DOUBLE, rating DOUBLE, "
        "ci_low DOUBLE, ci_high DOUBLE, strength_low DOUBLE, strength_high DOUBLE, "
        "n_verdicts BIGINT, component BIGINT, warning TEXT, p_behind_top DOUBLE, variants TEXT, "
        "pinned_to TEXT",
        _later("stats.leaderboard:leaderboard"),
    ),
    FittedTable(
        "main.winrate_length_controlled",
        "One row per judge, model, opponent and axis whose replies have lengths.",
        ("intermediate.matches",),
        "judge TEXT, modality TEXT, model TEXT, opponent TEXT, axis TEXT, n_samples BIGINT, "
        "winrate DOUBLE, ci_low DOUBLE, ci_high DOUBLE, raw_winrate DOUBLE, length_unit TEXT, "
        "share_longer DOUBLE, length_slope DOUBLE, warning TEXT",
        _later("stats.length_control:length_controlled"),
    ),
    FittedTable(
        "intermediate.equal_length_between_variants",
        "One row per judge, axis, subject and oriented pair of its variants.",
        ("intermediate.outcomes",),
        "judge TEXT, modality TEXT, axis TEXT, subject TEXT, model TEXT, opponent TEXT, "
        "winrate DOUBLE, ci_low DOUBLE, ci_high DOUBLE, warning TEXT",
        _later("stats.length_control:length_controlled_between_variants"),
    ),
    FittedTable(
        "main.variant_contrasts",
        "One row per contrast: for each model's accuracy, and each judge, oriented pair and axis.",
        ("intermediate.matches", "intermediate.labels", *_ABOUT_VARIANTS),
        "measure TEXT, judge TEXT, modality TEXT, model TEXT, opponent TEXT, axis TEXT, "
        "kind TEXT, variant TEXT, baseline TEXT, n_samples BIGINT, difference DOUBLE, "
        "ci_low DOUBLE, ci_high DOUBLE, p_value DOUBLE, p_holm DOUBLE, warning TEXT",
        _later("stats.contrasts:variant_contrasts"),
    ),
    FittedTable(
        "main.input_effects",
        "One row per judge, axis, and pair or model against itself: speech input less text.",
        ("intermediate.matches", "main.winrate_between_variants", *_ABOUT_VARIANTS),
        "judge TEXT, modality TEXT, model TEXT, opponent TEXT, axis TEXT, variant TEXT, "
        "baseline TEXT, n_samples BIGINT, difference DOUBLE, ci_low DOUBLE, ci_high DOUBLE, "
        "p_value DOUBLE, warning TEXT",
        _later("stats.contrasts:input_effects"),
    ),
    FittedTable(
        "intermediate.label_metrics",
        "One row per model and variant: its means over the categories that have an answer.",
        ("intermediate.labels",),
        "model TEXT, variant TEXT, n_categories BIGINT, uar DOUBLE, uar_ci_low DOUBLE, "
        "uar_ci_high DOUBLE, macro_f1 DOUBLE, macro_f1_ci_low DOUBLE, macro_f1_ci_high DOUBLE, "
        "weighted_f1 DOUBLE, weighted_f1_ci_low DOUBLE, weighted_f1_ci_high DOUBLE",
        _later("stats.label_metrics:label_metrics"),
    ),
    FittedTable(
        "main.rater_agreement",
        "One row per judge that is people, and axis.",
        ("intermediate.ratings",),
        "judge TEXT, modality TEXT, axis TEXT, n_raters BIGINT, n_units BIGINT, agreement DOUBLE, "
        "alpha DOUBLE, ci_low DOUBLE, ci_high DOUBLE",
        _later("stats.rater_agreement:rater_agreement"),
    ),
    FittedTable(
        "main.winrate_corrected",
        "One row per judge, oriented pair and axis, and people who voted in its modality.",
        ("intermediate.matches", "intermediate.votes", "main.judge_trust"),
        "judge TEXT, modality TEXT, model TEXT, opponent TEXT, axis TEXT, people TEXT, "
        "n_samples BIGINT, n_people BIGINT, judge_winrate DOUBLE, people_winrate DOUBLE, "
        "weight DOUBLE, winrate DOUBLE, se DOUBLE, ci_low DOUBLE, ci_high DOUBLE, p_value DOUBLE, "
        "n_more_needed BIGINT, n_raters BIGINT, is_checked BOOLEAN, degrees_of_freedom BIGINT, "
        "warning TEXT",
        _later("stats.corrected:corrected_winrates"),
    ),
    FittedTable(
        "main.mean_scores",
        "One row per judge that scores, model and axis.",
        _ABOUT_SCORES,
        f"judge TEXT, modality TEXT, model TEXT, axis TEXT, {_MEAN_SCORE}, variants TEXT",
        _later("stats.scores:mean_scores"),
    ),
    FittedTable(
        "main.mean_scores_by_variant",
        "One row per judge that scores, model, variant and axis.",
        _ABOUT_SCORES,
        f"judge TEXT, modality TEXT, model TEXT, variant TEXT, axis TEXT, {_MEAN_SCORE}",
        _later("stats.scores:mean_scores_by_variant"),
    ),
    FittedTable(
        "main.score_differences",
        "One row per judge that scores, oriented pair of models and axis.",
        _ABOUT_SCORES,
        "judge TEXT, modality TEXT, model TEXT, opponent TEXT, axis TEXT, n_samples BIGINT, "
        "difference DOUBLE, ci_low DOUBLE, ci_high DOUBLE, p_value DOUBLE",
        _later("stats.scores:score_differences"),
    ),
    FittedTable(
        "main.hearing",
        "One row per model and variant with sets: for classification, and for each judge of tone.",
        ("intermediate.hearing_units", "intermediate.tone_answers", "main.models"),
        f"{_HEARD}, n_sets BIGINT, hearing DOUBLE, se DOUBLE, ci_low DOUBLE, ci_high DOUBLE, "
        "p_value DOUBLE, n_clusters BIGINT, n_planned_sets BIGINT, voice_accuracy DOUBLE, "
        "is_fitted BOOLEAN",
        _later("stats.hearing:hearing"),
    ),
    FittedTable(
        "main.hearing_gains",
        "One row per row of `hearing` and variant derived from its own, such as a transcript twin.",
        ("intermediate.hearing_units", "staging.variants", "main.models"),
        f"{_HEARD}, baseline TEXT, is_transcript BOOLEAN, n_sets BIGINT, gain DOUBLE, se DOUBLE, "
        "ci_low DOUBLE, ci_high DOUBLE, p_value DOUBLE, n_clusters BIGINT",
        _later("stats.hearing:hearing_gains"),
    ),
    FittedTable(
        "main.tone_checks",
        "One row per task and variant with tones: its stimuli, and each model's spoken replies.",
        ("intermediate.tone_features",),
        "model TEXT, task TEXT, variant TEXT, n_sets BIGINT, accuracy DOUBLE, chance DOUBLE, "
        "p_value DOUBLE, is_separable BOOLEAN, separated_by TEXT[]",
        _later("stats.tone_checks:tone_checks"),
    ),
    FittedTable(
        "main.findings",
        "One row per sentence that the results allow.",
        tuple(FINDINGS_READ.values()),
        "position BIGINT, kind TEXT, judge TEXT, modality TEXT, axis TEXT, model TEXT, "
        "opponent TEXT, variant TEXT, baseline TEXT, text_judge TEXT, is_decided BOOLEAN, "
        "is_headline BOOLEAN, verdict TEXT, standing TEXT, estimate DOUBLE, ci_low DOUBLE, "
        "ci_high DOUBLE, p_adjusted DOUBLE, detectable DOUBLE, sentence TEXT, caution TEXT, "
        "people TEXT, withheld TEXT, part TEXT, qualifiers TEXT[]",
        _later("tables.findings.table:findings"),
    ),
]
