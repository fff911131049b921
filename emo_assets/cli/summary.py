"""What `emo run` prints when it ends."""

import click

from emo_assets.cli.printing import print_table, printable
from emo_assets.db.results import FILE_NAME, Table, open_results
from emo_assets.study.schema import Study

_ACCURACY = """
SELECT
    model || CASE WHEN is_cascade THEN ' (cascade)' ELSE '' END AS model,
    variant, n, n_unparsed AS unparsed, accuracy,
    format('{:.2f} to {:.2f}', ci_low, ci_high) AS "95% interval"
FROM accuracy JOIN models USING (model)
ORDER BY model, variant
"""
_WIN_RATES = """
SELECT
    judge,
    modality || CASE WHEN via_transcript THEN ' (transcript)' ELSE '' END AS "on",
    model, opponent, axis, n_units AS units, winrate,
    format('{:.2f} to {:.2f}', ci_low, ci_high) AS "95% interval",
    CASE trusted WHEN true THEN 'trusted' WHEN false THEN 'DISTRUSTED' ELSE 'untested' END AS trust
FROM winrate_overall JOIN judge_trust USING (judge, modality, axis)
WHERE opponent = 'human' OR (model < opponent AND model <> 'human')
ORDER BY judge, modality, model, opponent, axis
"""
_BETWEEN_VARIANTS = """
SELECT
    judge, model, variant, opponent_variant AS against, axis, n_samples AS n, winrate,
    format('{:.2f} to {:.2f}', ci_low, ci_high) AS "95% interval",
    CASE trusted WHEN true THEN 'trusted' WHEN false THEN 'DISTRUSTED' ELSE 'untested' END AS trust
FROM winrate_between_variants JOIN judge_trust USING (judge, modality, axis)
WHERE variant < opponent_variant
ORDER BY judge, model, variant, against, axis
"""
_SPREAD = """
SELECT measure, judge, model, variant, opponent, axis, mean, lowest, highest
FROM repeat_spread WHERE coalesce(axis, 'overall') = 'overall'
"""
_DISTRUST = """
SELECT judge, string_agg(axis, ', ' ORDER BY axis) AS axes, reason
FROM judge_trust WHERE NOT trusted
GROUP BY judge, reason ORDER BY judge, axes
"""
_SPEECH = """
SELECT
    model, n AS clips, median_character_error_rate AS "median CER", n_stops_early AS "stop early",
    n_mostly_silent AS "mostly silent", n_clipped AS clipped
FROM intelligibility
WHERE n_faulty > 0 OR median_character_error_rate IS NOT NULL
"""


def print_results(study: Study, failures: Table) -> None:
    with open_results(study.data_path) as results:
        for entry, cause, detail in results.query("FROM unanswered").rows:
            reason = f"({cause}): {detail}" if detail else f"({cause})."
            click.echo(printable(f"{entry} gave no usable answer {reason}"))
        print_table(results.query(_ACCURACY), title="Accuracy")
        print_table(results.query(_WIN_RATES), title="Win rates")
        print_table(results.query(_BETWEEN_VARIANTS), title="Variant against variant")
        print_table(results.query(_SPREAD), title="Spread between repeats")
        print_table(results.query(_SPEECH), title="Speech")
        print_table(results.query(_DISTRUST), title="Distrusted judges")
    print_table(failures, title="Failures")
    click.echo(f"\n{study.note}" if study.note else "")
    click.echo(f"Report:    {study.data_path / 'report' / 'index.html'}")
    click.echo(f"Tables:    {study.data_path / FILE_NAME}")
    if study.pool:
        click.echo(f"Artifacts: {study.data_path / 'artifacts'}")
