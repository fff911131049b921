"""`emo import`."""

from pathlib import Path

import click

from emo_assets.cli.options import chosen_study, encoding_option, study_option
from emo_assets.errors import InputError


@click.group("import")
def import_() -> None:
    """Bring in verdicts or replies that were made elsewhere."""


@import_.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--judge", default="imported", show_default=True, help="For rows that name no judge.")
@click.option("--replace", is_flag=True, help="In place of earlier imports of this file name.")
@encoding_option
@study_option
def verdicts(file: Path, judge: str, replace: bool, encoding: str | None) -> None:
    """Add the verdicts in FILE (CSV or JSON Lines), and rebuild the tables."""
    from emo_assets.imports.verdicts import import_verdicts
    from emo_assets.inputs.dialogues import study_samples
    from emo_assets.warehouse.publish import publish_tables

    study = chosen_study()
    study_samples(study)  # a bad pool must stop the import before it stores anything
    done = import_verdicts(study, file, judge, encoding, replace)
    publish_tables(study)
    click.echo(f"Read {done.n_read} verdicts; {done.n_added} were new.")
    if done.stored_as:
        click.echo(f"To undo this, delete {done.stored_as} and run `emo report`.", err=True)


@import_.command()
@click.argument("model")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@study_option
def outputs(model: str, folder: Path) -> None:
    """Enter the replies under DIR/classify and DIR/respond as MODEL.

    Each is named ID-VARIANT.txt or ID-VARIANT.wav.
    """
    from emo_assets.imports.outputs import import_outputs
    from emo_assets.inputs.dialogues import study_samples
    from emo_assets.warehouse.publish import publish_tables

    study = chosen_study()
    samples, _ = study_samples(study.model_copy(update={"per_category": None}))
    if not samples:
        raise InputError(f'{study.file}: replies need their dialogues. Add pool = "FILE".')
    count = import_outputs(study, samples, model, folder)
    publish_tables(chosen_study())
    click.echo(f"Imported {count} files as {model}. `emo run` has them judged.")
