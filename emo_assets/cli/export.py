"""`emo export`."""

from pathlib import Path

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.errors import InputError


@click.command()
@click.argument("file", metavar="FILE.zip", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--speech", is_flag=True, help="Also pack the speech and the pictures.")
@study_option
def export(file: Path, speech: bool) -> None:
    """Pack the study, so that anyone can check its numbers. Makes no call."""
    from emo_assets.report.export.packing import export_study

    if file.suffix.lower() != ".zip":
        raise InputError(f"{file}: the name must end in .zip.")
    for warning in export_study(chosen_study(), file, speech):
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"Wrote {file}, {file.stat().st_size / 1e6:.1f} MB. Check it with `emo verify`.")
    opened = "Unpacked, it opens at report/index.html"
    click.echo(f"{opened}." if speech else f"{opened}. Add --speech for the clips and pictures.")
    click.echo("It holds the dialogues: check their licence before you share it.", err=True)
