"""What `emo run` prints when it ends."""

import sys
from textwrap import fill, wrap

import click

from emo_assets.cli.printing import print_table, printable
from emo_assets.pipeline.judge.checks import explained
from emo_assets.report.tone_checks import tone_check_sentences
from emo_assets.store.database import FILE_NAME, Table, open_database
from emo_assets.study.schema import Study
from emo_assets.tables.publish import own_sql_messages
from emo_assets.tables.withdrawn import TOLD, take_withdrawn

_HEADLINES = "SELECT sentence, caution FROM findings WHERE is_headline ORDER BY position"

_STANDINGS = """
SELECT
    judge, standing, string_agg(axis, ', ' ORDER BY axis),
    arg_min(reason, (axis <> 'overall', axis))
FROM (
    SELECT judge, modality, standing, axis, reason FROM judge_trust
    UNION ALL SELECT judge, modality, standing, 'tone', reason FROM tone_judges
)
GROUP BY judge, modality, standing
ORDER BY standing <> 'trusted', standing = 'distrusted', judge
"""

_SPEECH = """
SELECT
    model, n, median_character_error_rate,
    {'stop early': n_stops_early, 'run on': n_runs_on, 'are mostly silent': n_mostly_silent,
        'are clipped': n_clipped}
FROM intelligibility
WHERE n_faulty > 0 OR median_character_error_rate IS NOT NULL
"""
_WIDTH = 100


def print_results(study: Study, failures: Table) -> None:
    with open_database(study.data_path) as database:
        for entry, cause, detail in database.query("FROM unanswered").rows:
            reason = f"({cause}): {detail}" if detail else f"({cause})."
            click.echo(printable(f"{entry} gave no usable answer {reason}"))
        headlines = database.query(_HEADLINES).rows
        _print_list("Findings", [" ".join(filter(None, row)) for row in headlines])
        _print_list("Judges", [_standing(*row) for row in database.query(_STANDINGS).rows])
        speech = [_speech(*row) for row in database.query(_SPEECH).rows]
        _print_list("Speech", speech + tone_check_sentences(database.dicts("FROM tone_checks")))
    print_table(failures, title="Failures")
    print_withdrawn(study)
    click.echo("\n" + "".join(f"{line}\n" for line in wrap(study.note or "", _WIDTH)), nl=False)
    click.echo(f"Report:    {study.data_path / 'report' / 'index.html'}")
    click.echo(f"Tables:    {study.data_path / FILE_NAME}")
    if study.pool:
        click.echo(f"Artifacts: {study.data_path / 'artifacts'}")
    click.echo('Every finding, with its numbers: emo query "FROM findings"')


def print_withdrawn(study: Study) -> None:
    kept_in = study.data_path / TOLD
    title = (
        f"Withdrawn: an earlier release decided these. They are listed once, and kept in {kept_in}"
    )
    _print_list(title, take_withdrawn(study.data_path), err=True)


def _print_list(title: str, lines: list[str], err: bool = False) -> None:
    if lines:
        click.echo(f"\n{title}", err=err)
    # A sentence stays on one line where a program may read it.
    for line in map(printable, lines):
        click.echo(
            fill(f"- {line}", _WIDTH, subsequent_indent="  ")
            if sys.stdout.isatty()
            else f"- {line}",
            err=err,
        )


def _standing(judge: str, standing: str, axes: str, reason: str) -> str:
    checks = explained(reason)
    return {
        "trusted": f"{judge} is trusted on {axes}: it passed its checks.",
        "unclear": f"{judge} is unclear on {axes}: {checks}.",
        "untested": f"{judge} is untested on {axes}: it has had too few checks.",
        "distrusted": f"{judge} is DISTRUSTED on {axes}, so it decides nothing: {checks}.",
    }[standing]


def _speech(speaker: str, n_clips: int, error_rate: float | None, faults: dict[str, int]) -> str:
    facts = (
        [f"Whisper gets {error_rate:.0%} of the characters wrong"] if error_rate is not None else []
    )
    facts += [f"{count} of {n_clips} clips {fault}" for fault, count in faults.items() if count]
    where = " The table speech_checks says which." if any(faults.values()) else ""
    return f"{speaker}: {'; '.join(facts)}.{where}"


def print_own_sql_messages(study: Study) -> bool:
    """Returns whether one was an error."""
    messages = list(own_sql_messages(study))
    for _, message in messages:
        click.echo(printable(message), err=True)
    return any(is_error for is_error, _ in messages)
