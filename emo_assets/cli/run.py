"""`emo run`."""

import time

import click

from emo_assets.cli.interrupts import leave_on_second_interrupt
from emo_assets.cli.options import (
    changes_have_begun,
    chosen_study,
    known,
    sample_option,
    study_option,
)
from emo_assets.errors import WORK_LEFT


@click.command()
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Run only this model or judge; or with tts, only the stimuli. May be repeated.",
)
@click.option(
    "--retry-failed", is_flag=True, help="Ask again where the answer was unusable or had no speech."
)
@sample_option
@study_option
def run(only: tuple[str, ...], samples: tuple[str, ...], retry_failed: bool) -> None:
    """Do whatever is not yet done, then build the tables and the report."""
    from emo_assets.defs.at_rest import still_at_rest
    from emo_assets.defs.environment import prepare_cluster, start_forkserver
    from emo_assets.pipeline import status
    from emo_assets.pipeline.entries import entry_notices
    from emo_assets.pipeline.grid import Grid, grid_for_calls
    from emo_assets.pipeline.status import calls_left, calls_left_notice
    from emo_assets.pipeline.tally import Tally
    from emo_assets.progress import doing, say
    from emo_assets.store.database import FILE_NAME
    from emo_assets.store.files import sweep

    started = time.time()
    study = chosen_study()
    only = known("--only", only, [*study.active_models, *study.active_judges, "tts"])
    grid = grid_for_calls(study, only)
    samples = tuple(grid.tone_sets.with_their_sets(known("--sample", samples, grid.dialogues)))

    assets = [a.asset for a in grid.specs if not only or a.asset.name in only or a.is_rendering]
    wanted = set(grid.partitions(assets, samples or None))
    prepare_cluster(study)
    grid.take_in_recordings(samples or grid.dialogues)
    # A first run, or one after an edit, is all but sure to need its steps.
    tables = study.data_path / FILE_NAME
    if not tables.exists() or tables.stat().st_mtime < study.file.stat().st_mtime:
        start_forkserver(study)

    # After the server has started, which has more to import than this process.
    from emo_assets.cli.summary import print_own_sql_messages, print_results

    changes_have_begun()
    leave_on_second_interrupt()
    grid.store.mark_format()
    for caution in entry_notices(grid.store, study):
        say(caution.text)
    if retry_failed:
        chosen = {
            partition: results
            for partition, results in grid.survey().items()
            if partition in wanted
        }
        say(f"Asking again for {status.grant_retries(grid, chosen)} failed calls.")
        grid = Grid(study)
    if done := still_at_rest(grid):
        say("Nothing to do.")
    else:
        # Only now, so that neither a wrong study nor a finished one waits for Dagster to load.
        with doing("Loading Dagster"):
            from emo_assets.defs.launcher import launch

        sweep([grid.store.root, study.data_path / "artifacts"], before=started)
        try:
            done = launch(grid, wanted)
        finally:
            # Whatever else went wrong then, this is its cause.
            grid.store.check_in_place()
    survey = {
        partition: results for partition, results in done.survey.items() if partition in wanted
    }
    tally = Tally.of(survey)
    # The step of the user's own tables fails with a message that is printed below.
    errors = [error for error in done.errors if not error.startswith("own_tables:")]
    if not errors:
        print_results(study, status.failure_table(tally))
    notices = [
        *status.stage_notices(done.grid, survey),
        *status.stop_notices(done.grid, tally, started),
    ]
    for notice in [*notices, *(f"Error: {error}" for error in errors)]:
        say(notice)
    has_wrong_sql = not errors and print_own_sql_messages(study)
    has_work_left = bool(errors or tally.unsettled)
    if has_work_left:
        left = calls_left(done.grid, tally)
        say(f"{calls_left_notice(left.total())} Every answer is stored; `emo run` goes on.")
    if has_work_left or done.errors or has_wrong_sql:
        click.get_current_context().exit(WORK_LEFT)
