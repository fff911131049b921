"""`emo env`."""

import sys

import click

from emo_assets.cli.options import chosen_study, study_option


@click.command()
@click.argument("model")
@click.option("--python", default=sys.executable, help="The Python to build it from.")
@click.option(
    "--torch-index", metavar="URL", help="Take torch from this index, for an older driver or card."
)
@study_option
def env(model: str, python: str, torch_index: str | None) -> None:
    """Build the Python environment of a local MODEL, or judge."""
    from emo_assets.providers.local import build_environment

    study = chosen_study()
    entry = study.models.get(model) or study.judges.get(model)
    folder = build_environment(study.site(), model, entry and entry.engine, python, torch_index)
    click.echo(f"Built {folder}")
