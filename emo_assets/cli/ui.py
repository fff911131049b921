"""`emo ui`."""

import socket
import threading

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.errors import InputError


@click.command()
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65_535))
@study_option
def ui(port: int) -> None:
    """Open the study in the Dagster UI, on this machine only."""
    from filelock import Timeout

    from emo_assets.defs.ui import serve_ui
    from emo_assets.people.loopback import file_server
    from emo_assets.pipeline.grid import Grid
    from emo_assets.store.store import named_lock

    grid = Grid(study := chosen_study())
    for question in grid.questions():
        click.echo(question, err=True)
    # A second daemon would launch every scheduled run and backfill again.
    try:
        alone = named_lock(study.data_path, "ui").acquire(blocking=False)
    except Timeout:
        raise InputError(
            "`emo ui` is already running on this study. Use that, or end it."
        ) from None
    click.get_current_context().with_resource(alone)
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise InputError(f"--port: {port} is taken. Choose another.") from None
    try:
        files = file_server(study.data_path, study.files_port)
        threading.Thread(target=files.serve_forever, daemon=True).start()
    except OSError:
        fix = "links to speech and the report will not work. Set files_port in study.toml."
        click.echo(f"Port {study.files_port} is taken, so {fix}", err=True)
    click.echo(f"Dagster is starting at http://127.0.0.1:{port}", err=True)
    click.get_current_context().exit(serve_ui(study, port))
