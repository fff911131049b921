"""`emo doctor`."""

import click

from emo_assets.cli.options import chosen_study, format_option, study_option
from emo_assets.cli.printing import print_table
from emo_assets.errors import BAD_INPUT
from emo_assets.progress import doing


@click.command()
@format_option
@study_option
def doctor(style: str) -> None:
    """Check keys, endpoints, model names, environments, GPUs and disk."""
    from emo_assets.cli.examination import Finding, examine
    from emo_assets.store.database import Table

    with doing("Checking each entry"):
        findings = list(examine(chosen_study()))
    if style == "table":
        for level, place, finding, fix in findings:
            click.echo(f"{level:8}{place}: {finding}")
            if fix:
                click.echo(f"{'':8}{fix}")
    else:
        print_table(Table(list(Finding._fields), list(findings)), style)
    if any(finding.level == "error" for finding in findings):
        click.get_current_context().exit(BAD_INPUT)
