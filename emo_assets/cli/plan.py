"""`emo plan`."""

import click

from emo_assets.cli.options import chosen_study, format_option, known, sample_option, study_option
from emo_assets.cli.printing import print_table


@click.command()
@format_option
@sample_option
@study_option
def plan(style: str, samples: tuple[str, ...]) -> None:
    """Show the calls, cost and days that are left, and what an edit invalidates."""
    from emo_assets.pipeline.entries import entry_notices
    from emo_assets.pipeline.grid import Grid
    from emo_assets.pipeline.plan import invalidated, plan_table
    from emo_assets.pipeline.status import stage_notices

    grid = Grid(chosen_study(), only_reads=True)
    survey = grid.survey()
    chosen = grid.tone_sets.with_their_sets(known("--sample", samples, grid.dialogues))
    print_table(plan_table(grid, chosen or None), style)
    if style == "table":
        print_table(invalidated(grid, survey), title="Your edits make these results stale")
        click.echo("\nControls are part of the calls. A run needs fewer where replies")
        click.echo("turn out equal, and more where it retries.")
        if grid.study.stops_early:
            click.echo("`calls` is the most. `least_calls` is if each pair stops at its next look.")
    about_entries = [notice.text for notice in entry_notices(grid.store, grid.study)]
    for notice in (*about_entries, *stage_notices(grid, survey)):
        click.echo(notice, err=True)
    for question in grid.questions():
        click.echo(question, err=True)
