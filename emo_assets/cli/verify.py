"""`emo verify`."""

from pathlib import Path

import click

from emo_assets.cli.printing import printable
from emo_assets.errors import WORK_LEFT


@click.command()
@click.argument("file", metavar="FILE.zip", type=click.Path(path_type=Path))
def verify(file: Path) -> None:
    """Rebuild an export's tables, and say whether the numbers match.

    It needs no study, no key and no network.
    """
    from emo_assets.archive.verify import verify_export

    summary, problems = verify_export(file)
    for problem in problems:
        click.echo(printable(problem))
    click.echo(f"{'It does NOT match' if problems else 'The numbers match'}. {summary}")
    if problems:
        click.get_current_context().exit(WORK_LEFT)
