"""Commands that run the study and publish it."""

import time

import click

from emo_assets.cli.options import WORK_LEFT, chosen_study, study_option
from emo_assets.errors import InputError, suggest


@click.command()
@click.option(
    "--only", metavar="NAME", multiple=True, help="Run only this model or judge. May be repeated."
)
@click.option(
    "--retry-failed", is_flag=True, help="Ask again where the answer was unusable or had no speech."
)
@study_option
def run(only: tuple[str, ...], retry_failed: bool) -> None:
    """Do whatever is not yet done, then build the tables and the report."""
    from emo_assets.cli.summary import print_results
    from emo_assets.steps import status
    from emo_assets.steps.grid import Grid, Target, is_settled
    from emo_assets.steps.progress import say

    started = time.time()
    study = chosen_study()
    names = [*study.active_models, *study.active_judges]
    for name in set(only) - set(names):
        raise InputError(
            f"--only: no model or judge '{name}' is switched on. {suggest(name, names)}"
        )
    grid = Grid(study)

    def wanted(target: Target) -> bool:
        return not only or target.name in only or target.stage == "artifacts"

    if retry_failed:
        chosen = {slot: cells for slot, cells in grid.survey().items() if wanted(slot.target)}
        say(f"Asking again for {status.grant_retries(grid, chosen)} failed calls.")
        grid = Grid(study)

    from emo_assets.defs.launcher import launch

    done = launch(grid, wanted)
    survey = {slot: cells for slot, cells in done.survey.items() if wanted(slot.target)}
    if not done.errors:
        print_results(study, status.failure_table(survey))
    notices = [
        status.missing_glyph_notice(survey),
        *status.idle_judge_notices(study),
        *status.stop_notices(done.grid, survey, started),
    ]
    for notice in filter(None, [*notices, *(f"Error: {error}" for error in done.errors)]):
        say(notice)
    n_left = sum(not is_settled(cells) for cells in survey.values())
    if n_left or done.errors:
        say(f"{n_left} partitions have work left. Every answer is stored; `emo run` goes on.")
        click.get_current_context().exit(WORK_LEFT)


@click.command()
@study_option
def report() -> None:
    """Rebuild the tables and the report from what is stored. Makes no call."""
    from emo_assets.steps.publish import publish_report, publish_tables

    study = chosen_study()
    publish_tables(study)
    click.echo(publish_report(study))
