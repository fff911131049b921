"""`emo worker`."""

import os

import click

from emo_assets.cli.options import chosen_study, study_option
from emo_assets.errors import InputError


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
