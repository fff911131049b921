"""`emo import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emo_assets.cli.options import (
    assignments,
    changes_have_begun,
    chosen_study,
    encoding_option,
    study_option,
)
from emo_assets.errors import InputError

if TYPE_CHECKING:
    from emo_assets.records import Dialogue
    from emo_assets.study.schema import Study


@click.group("import")
def import_() -> None:
    """Bring in verdicts, scores, votes or replies that were made elsewhere."""


@import_.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--judge", default="imported", show_default=True, help="For rows that name no judge.")
@click.option("--replace", is_flag=True, help="In place of the earlier import of this file.")
@click.option("--repeat", is_flag=True, help="Count every row, as another round of judging.")
@click.option("--keep-names", is_flag=True, help="Keep apart names that look alike.")
@encoding_option
@study_option
def verdicts(file: Path, **flags: Any) -> None:
    """Add the verdicts in FILE (CSV or JSON Lines), and rebuild the tables."""
    from emo_assets.pipeline.grid import Grid
    from emo_assets.pipeline.judge.importing import Choices, import_verdicts
    from emo_assets.tables.publish import publish_tables

    choices = Choices(**flags)
    if choices.replace and choices.repeat:
        raise InputError("--replace and --repeat exclude each other. Keep one.")
    # A bad pool must stop the import before it stores anything.
    study = Grid(chosen_study(), only_reads=True).study
    done = import_verdicts(study, file, choices)
    changes_have_begun()
    click.echo("\n".join([f"Read {done.n_read} verdicts; {done.n_added} were new.", *done.notes]))
    if done.stored_as:
        click.echo(f"To undo this, delete {done.stored_as} and run `emo report`.", err=True)
    publish_tables(study)


@import_.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--judge", default="imported", show_default=True, help="For rows that name no judge.")
@click.option("--replace", is_flag=True, help="In place of earlier scores of the same replies.")
@encoding_option
@study_option
def scores(file: Path, judge: str, replace: bool, encoding: str | None) -> None:
    """Add the scores in FILE, a table with sample_id, model and score, and rebuild the tables."""
    from emo_assets.pipeline.grid import Grid
    from emo_assets.pipeline.judge.score_files import import_scores
    from emo_assets.tables.publish import publish_tables

    study = Grid(chosen_study(), only_reads=True).study
    n_read, n_new, stored_in = import_scores(study, file, judge, encoding, replace)
    changes_have_begun()
    click.echo(f"Read {n_read} scores; {n_new} were new.")
    for path in stored_in:
        click.echo(f"To take this judge's scores out, delete {path}.", err=True)
    publish_tables(study)


@import_.command()
@click.argument("model")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@study_option
def outputs(model: str, folder: Path) -> None:
    """Enter the replies under DIR/classify and DIR/respond as MODEL.

    Each is named ID-VARIANT.txt or ID-VARIANT.wav.
    """
    from emo_assets.pipeline.answer.reply_files import import_outputs
    from emo_assets.tables.publish import publish_tables

    study, dialogues = _study_with_its_whole_pool()
    count, notes = import_outputs(study, dialogues, model, folder)
    changes_have_begun()
    click.echo(
        "\n".join([f"Imported {count} files as {model}. `emo run` has them judged.", *notes])
    )
    publish_tables(chosen_study())


@import_.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--model", metavar="NAME", help="For rows that name no model.")
@click.option("--task", type=click.Choice(["classify", "respond"]), help="For rows that name none.")
@click.option("--variant", metavar="NAME", help="For rows that name none.")
@click.option(
    "--column",
    "columns",
    metavar="OURS=ITS",
    multiple=True,
    callback=assignments,
    help="The file's name for sample_id, answer, model, task, variant or tone.",
)
@encoding_option
@study_option
def answers(file: Path, **flags: Any) -> None:
    """Enter the written answers in FILE, a table with sample_id, answer and model."""
    from emo_assets.pipeline.answer.reply_table import Choices, import_answers
    from emo_assets.tables.publish import publish_tables

    counts, notes = import_answers(*_study_with_its_whole_pool(), file, Choices(**flags))
    changes_have_begun()
    whose = ", ".join(f"{count:,} of {model}" for model, count in counts.items())
    click.echo("\n".join([f"Imported these answers: {whose}.", *notes]))
    publish_tables(chosen_study())


def _study_with_its_whole_pool() -> tuple["Study", list["Dialogue"]]:
    from emo_assets.pool.dialogues import study_dialogues

    study = chosen_study()
    dialogues, _ = study_dialogues(study.model_copy(update={"per_category": None}))
    if not dialogues:
        raise InputError(f'{study.file}: replies need their dialogues. Add pool = "FILE".')
    return study, dialogues


@import_.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--rater", metavar="NAME", help="In place of the name that the rater typed.")
@click.option("--replace", is_flag=True, help="In place of that rater's votes from elsewhere.")
@study_option
def votes(files: tuple[Path, ...], rater: str | None, replace: bool) -> None:
    """Add the votes that raters sent back from `emo listen --export`, and rebuild the report."""
    from emo_assets.people.returned import import_votes
    from emo_assets.pipeline.grid import Grid
    from emo_assets.report.site import publish_report
    from emo_assets.tables.publish import publish_tables

    if rater and len(files) > 1:
        raise InputError("--rater names one person. Import that file alone.")
    grid = Grid(chosen_study())
    lines = import_votes(grid, files, rater, replace)
    changes_have_begun()
    click.echo("\n".join(lines))
    publish_tables(grid.study)
    click.echo(f"Report: {publish_report(grid.study)}")
