"""`emo status`."""

import click

from emo_assets.cli.options import chosen_study, format_option, study_option
from emo_assets.cli.printing import print_table


@click.command()
@format_option
@study_option
def status(style: str) -> None:
    """Show progress, and failures by cause."""
    from emo_assets.pipeline.grid import Grid
    from emo_assets.pipeline.status import (
        calls_left,
        calls_left_notice,
        failure_table,
        progress_table,
        stop_notices,
    )

    grid = Grid(chosen_study(), only_reads=True)
    survey = grid.survey()
    left = calls_left(grid, survey)
    print_table(progress_table(survey, left), style)
    if style == "table":
        click.echo(f"\n{calls_left_notice(left.total())}")
        print_table(failure_table(survey), title="Failures")
        for notice in stop_notices(grid, survey):
            click.echo(f"\n{notice}")
