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
    from emo_assets.pipeline.tally import Tally

    grid = Grid(chosen_study(), only_reads=True)
    tally = Tally.afresh(grid)
    left = calls_left(grid, tally)
    print_table(progress_table(tally, left), style)
    if style == "table":
        click.echo(f"\n{calls_left_notice(left.total())}")
        print_table(failure_table(tally), title="Failures")
        for notice in stop_notices(grid, tally):
            click.echo(f"\n{notice}")
