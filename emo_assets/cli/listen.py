"""`emo listen`."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emo_assets.cli.options import chosen_study, known, study_option
from emo_assets.cli.printing import printable
from emo_assets.errors import InputError

if TYPE_CHECKING:
    from emo_assets.people.draw import Draw


@click.command()
@click.option(
    "--task",
    type=click.Choice(["compare", "score", "label"]),
    help="Compare two replies, score one, or name a stimulus's emotion. Default: compare, or "
    "label where the study has no replies.",
)
@click.option(
    "--export",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Write a page for each rater, to send away. No server is started.",
)
@click.option("--raters", type=click.IntRange(1, 500), help="Default: 3 packets; any number here.")
@click.option("--pairs", "--items", type=click.IntRange(1), help="For each rater. Default: 50.")
@click.option(
    "--variant", "variants", metavar="NAME", multiple=True, help="Only this one. May be repeated."
)
@click.option(
    "--overlap",
    type=click.FloatRange(0, 1),
    help="The share of a rater's pairs that all see. Default: a quarter, or 10 pairs.",
)
@click.option(
    "--modality",
    type=click.Choice(["audio", "text", "image"]),
    help="Default: audio, if there is any.",
)
@click.option("--port", default=3071, show_default=True, type=click.IntRange(0, 65_535))
@study_option
def listen(
    task: str | None, folder: Path | None, raters: int | None, port: int, **options: Any
) -> None:
    """Have people compare, score or label, blind, on this machine or elsewhere.

    An option that is left out keeps the value that it last had.
    """
    from emo_assets.people.blindness import self_naming
    from emo_assets.people.draw import Wishes
    from emo_assets.people.labelling import LabelDraw
    from emo_assets.people.pairs import PairDraw
    from emo_assets.people.scoring import ScoreDraw
    from emo_assets.pipeline.grid import Grid

    grid = Grid(study := chosen_study())
    names = {*study.variants, *(study.variant(name).family for name in study.variants)}
    options["variants"] = list(known("--variant", options["variants"], sorted(names))) or None
    draws: dict[str, Callable[..., Draw]] = {
        "compare": PairDraw,
        "score": ScoreDraw,
        "label": LabelDraw,
    }
    draw = draws[task or ("compare" if "respond" in study.tasks else "label")](
        grid, Wishes(**options)
    )
    click.echo("\n".join(map(printable, [*draw.describe(), *self_naming(draw)])), err=True)
    if folder:
        _export(draw, folder, raters or draw.usual_raters)
    else:
        _serve(draw, port, raters)


def _export(draw: "Draw", folder: Path, n_raters: int) -> None:
    from emo_assets.people.packets import write_packets

    for file in write_packets(draw, folder, n_raters):
        click.echo(f"{file}  {file.stat().st_size / 1e6:.1f} MB")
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
