"""Commands that look at a study and spend nothing."""

import click

from emo_assets.cli.options import BAD_INPUT, chosen_study, format_option, study_option
from emo_assets.cli.output import print_table


@click.command()
@format_option
@study_option
def plan(style: str) -> None:
    """Show the calls, cost and days that are left, and what an edit invalidates."""
    from emo_assets.steps.grid import Grid
    from emo_assets.steps.plan import invalidated, plan_table
    from emo_assets.steps.status import idle_judge_notices

    grid = Grid(chosen_study())
    survey = grid.survey()
    print_table(plan_table(grid, survey), style)
    if style == "table":
        print_table(invalidated(grid, survey), title="Your edits make these results stale")
        click.echo("\nControls are part of the calls. Equal requests are made once, so a run may")
        click.echo("need fewer calls; retries may add some.")
    for notice in idle_judge_notices(grid.study):
        click.echo(notice, err=True)


@click.command()
@format_option
@study_option
def status(style: str) -> None:
    """Show progress, and failures by cause."""
    from emo_assets.steps.grid import Grid
    from emo_assets.steps.status import failure_table, progress_table, stop_notices

    grid = Grid(chosen_study())
    survey = grid.survey()
    print_table(progress_table(survey), style)
    if style == "table":
        print_table(failure_table(survey), title="Failures")
        for notice in stop_notices(grid, survey):
            click.echo(f"\n{notice}")


@click.command()
@format_option
@study_option
def doctor(style: str) -> None:
    """Check keys, endpoints, model names, environments, GPUs and disk."""
    from emo_assets.steps.doctor import Finding, examine
    from emo_assets.store.database import Table

    findings = list(examine(chosen_study()))
    if style == "table":
        for level, place, finding, fix in findings:
            click.echo(f"{level:8}{place}: {finding}" + f"\n{'':8}{fix}" * bool(fix))
    else:
        print_table(Table(list(Finding._fields), list(findings)), style)
    if any(finding.level == "error" for finding in findings):
        click.get_current_context().exit(BAD_INPUT)


@click.command()
@click.argument("sql")
@format_option
@study_option
def query(sql: str, style: str) -> None:
    """Run SQL on the results. It works during a run too."""
    from emo_assets.store.database import open_results
    from emo_assets.study.location import data_dir_of

    with open_results(data_dir_of(click.get_current_context().meta.get("study"))) as results:
        print_table(results.query(sql), style)
