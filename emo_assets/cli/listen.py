"""`emo listen`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.errors import InputError

if TYPE_CHECKING:
    from emo_assets.people.draw import Draw

_DEFAULT_PACKETS = 3


@click.command()
@click.option(
    "--export",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Write a page for each rater, to send away. No server is started.",
)
@click.option("--raters", type=click.IntRange(1, 500), help="Default: 3 packets; any number here.")
@click.option("--pairs", type=click.IntRange(1), help="For each rater. Default: 50.")
@click.option(
    "--overlap",
    type=click.FloatRange(0, 1),
    help="The share of a rater's pairs that all see. Default: a quarter, or 10 pairs.",
)
@click.option(
    "--modality", type=click.Choice(["audio", "text"]), help="Default: audio, if there is any."
)
@click.option("--port", default=3071, show_default=True, type=click.IntRange(0, 65_535))
@study_option
def listen(folder: Path | None, raters: int | None, port: int, **options: Any) -> None:
    """Have people rate pairs of replies blind, on this machine or elsewhere."""
    from emo_assets.people.draw import Draw, Wishes
    from emo_assets.pipeline.grid import Grid

    draw = Draw(Grid(chosen_study()), wishes := Wishes(**options))
    click.echo("\n".join(draw.describe(wishes)), err=True)
    if folder:
        _export(draw, folder, raters or _DEFAULT_PACKETS)
    else:
        _serve(draw, port, raters)


def _export(draw: "Draw", folder: Path, n_raters: int) -> None:
    from emo_assets.people.packets import self_naming_models, write_packets

    for file in write_packets(draw, folder, n_raters):
        click.echo(f"{file}  {file.stat().st_size / 1e6:.1f} MB")
    for model in self_naming_models(draw, n_raters):
        click.echo(f"A reply of {model} says that name, so a rater can tell whose it is.", err=True)
    click.echo(
        "Send each rater one file. Take in what they return with `emo import votes`.", err=True
    )


def _serve(draw: "Draw", port: int, most_raters: int | None) -> None:
    from emo_assets.people.rating import Rating, rating_server

    try:
        server = rating_server(Rating(draw, most_raters), port)
    except OSError:
        raise InputError(f"--port: {port} is taken. Choose another.") from None
    click.echo(f"Rate at http://127.0.0.1:{server.port}")
    click.echo("Each vote is saved at once. `emo report` puts them in the tables.", err=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
