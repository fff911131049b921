"""`emo env`."""

import sys

import click

from emo_assets.cli.options import chosen_study, study_option


@click.command()
@click.argument("model")
@click.option("--python", default=sys.executable, help="The Python to build it from.")
@study_option
def env(model: str, python: str) -> None:
    """Build the Python environment of a local MODEL, or judge."""
    from emo_assets.providers.local import build_environment

    study = chosen_study()
    entry = study.models.get(model) or study.judges.get(model)
    click.echo(f"Built {build_environment(study.site(), model, entry and entry.engine, python)}")
