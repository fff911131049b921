"""`emo query`."""

import click

from emo_assets.cli.options import format_option, study_option
from emo_assets.cli.printing import print_table
from emo_assets.progress import doing


@click.command()
@click.argument("sql")
@format_option
@study_option
def query(sql: str, style: str) -> None:
    """Run SQL on the results. It works during a run too."""
    from emo_assets.store.database import open_database
    from emo_assets.study.location import data_dir_of

    with open_database(data_dir_of(click.get_current_context().meta.get("study"))) as database:
        with doing("Running the query"):
            table = database.query(sql)
        print_table(table, style)
