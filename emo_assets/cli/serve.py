"""Commands that keep running."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.errors import InputError

_WORKSPACE = """load_from:
  - python_module:
      module_name: emo_assets.definitions
      location_name: emo_assets
"""


def _run_until_stopped(command: list[str]) -> None:
    # A background job starts with SIGINT ignored, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command) as process:
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        with contextlib.suppress(KeyboardInterrupt):
            process.wait()
        process.terminate()
    click.get_current_context().exit(max(0, process.returncode))


@click.command()
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65_535))
@study_option
def ui(port: int) -> None:
    """Open the study in the Dagster UI, on this machine only."""
    from emo_assets.defs.instance import prepare_environment
    from emo_assets.listen.files import file_server
    from emo_assets.steps.grid import Grid

    study = Grid(chosen_study()).study
    # Dagster would start a second daemon on the same instance before it noticed.
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise InputError(f"--port: {port} is taken. Is the UI already running?") from None
    workspace = prepare_environment(study) / "workspace.yaml"
    workspace.write_text(_WORKSPACE)
    try:
        files = file_server(study.data_path, study.files_port)
        threading.Thread(target=files.serve_forever, daemon=True).start()
    except OSError:
        fix = "links to speech and the report will not work. Set files_port in study.toml."
        click.echo(f"Port {study.files_port} is taken, so {fix}", err=True)
    click.echo(f"Dagster: http://127.0.0.1:{port}", err=True)
    options = ["-w", str(workspace), "--host", "127.0.0.1", "--port", str(port)]
    _run_until_stopped([sys.executable, "-m", "dagster", "dev", *options])


@click.command()
@click.option("--port", default=3071, show_default=True, type=click.IntRange(0, 65_535))
@click.option(
    "--modality", type=click.Choice(["audio", "text"]), help="Default: audio, if there is any."
)
@study_option
def listen(port: int, modality: str | None) -> None:
    """Serve a blind rating page, on this machine only."""
    from emo_assets.listen.rating import Rating, rating_server
    from emo_assets.steps.grid import Grid

    rating = Rating.of(Grid(chosen_study()), modality)
    try:
        server = rating_server(rating, port)
    except OSError:
        raise InputError(f"--port: {port} is taken. Choose another.") from None
    click.echo(f"Rate at http://127.0.0.1:{server.server_port}")
    click.echo("Each vote is saved at once. `emo report` puts them in the tables.", err=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


@click.command()
@click.option(
    "--queue",
    "queues",
    multiple=True,
    type=click.Choice(["gpu", "api", "dagster"]),
    help="The steps to take. May be repeated. Default: all.",
)
@click.option("--steps", default=4, show_default=True, help="How many to run at once.")
@study_option
def worker(queues: tuple[str, ...], steps: int) -> None:
    """Take steps from the cluster's queues."""
    from emo_assets.defs.cluster import serve_queues

    study = chosen_study()
    if not study.cluster:
        raise InputError(f"{study.file}: no [cluster] table. See docs/gpus.md.")
    serve_queues(study, queues or ("gpu", "api", "dagster"), steps, f"emo{os.getpid()}@%h")
