"""`emo verify`."""

from pathlib import Path

import click

from emo_assets.cli.printing import printable
from emo_assets.errors import WORK_LEFT


@click.command()
@click.argument("file", metavar="FILE.zip", type=click.Path(path_type=Path))
@click.option(
    "--limits-times",
    type=click.FloatRange(min=0, min_open=True),
    default=1,
    metavar="N",
    help="Multiply the limits on size, memory and time.",
)
def verify(file: Path, limits_times: float) -> None:
    """Rebuild an export's tables, and say whether the numbers match.

    It needs no study, no key and no network.
    """
    from emo_assets.report.export.verify import verify_export

    summary, problems, _ = verify_export(file, limits_times)
    for problem in problems:
        click.echo(printable(problem))
    click.echo(f"{'It does NOT match' if problems else 'The numbers match'}. {summary}")
    if problems:
        click.get_current_context().exit(WORK_LEFT)
