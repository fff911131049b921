"""`emo listen`."""

import contextlib

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.errors import InputError


@click.command()
@click.option("--port", default=3071, show_default=True, type=click.IntRange(0, 65_535))
@click.option(
    "--modality", type=click.Choice(["audio", "text"]), help="Default: audio, if there is any."
)
@study_option
def listen(port: int, modality: str | None) -> None:
    """Serve a blind rating page, on this machine only."""
    from emo_assets.listen.rating import Rating, rating_server
    from emo_assets.run.grid import Grid

    rating = Rating.of(Grid(chosen_study()), modality)
    try:
        server = rating_server(rating, port)
    except OSError:
        raise InputError(f"--port: {port} is taken. Choose another.") from None
    click.echo(f"Rate at http://127.0.0.1:{server.server_port}")
    click.echo("Each vote is saved at once. `emo report` puts them in the tables.", err=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
