"""`emo fetch`."""

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.cli.printing import printable
from emo_assets.errors import WORK_LEFT


@click.command()
@study_option
def fetch() -> None:
    """Download the study's local models and voices, for machines that have no network."""
    from emo_assets.providers.base import Stopped

    study, has_failed = chosen_study(), False
    languages = [study.in_language_of(variant).wording for variant in study.variants]
    for entry, engine in study.engines():
        usual = {name: None for own in languages for name in own.voices.get(engine.kind, [])}
        try:
            for name in engine.fetch(study.site(), list(usual)):
                click.echo(printable(f"{entry}: {name} is here."))
        except Stopped as stop:
            has_failed = True
            click.echo(printable(f"Error: {entry}: {stop}"), err=True)
    if has_failed:
        click.get_current_context().exit(WORK_LEFT)
    click.echo("Nothing is left to download.", err=True)
