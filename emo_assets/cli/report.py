"""`emo report`."""

import click

from emo_assets.cli.options import changes_have_begun, chosen_study, study_option
from emo_assets.errors import WORK_LEFT


@click.command()
@study_option
def report() -> None:
    """Rebuild the tables and the report from what is stored. Makes no call."""
    from emo_assets.cli.summary import print_own_sql_messages, print_withdrawn
    from emo_assets.report.site import publish_report
    from emo_assets.tables.publish import publish_tables

    study = chosen_study()
    publish_tables(study)
    changes_have_begun()
    click.echo(publish_report(study))
    print_withdrawn(study)
    if print_own_sql_messages(study):
        click.get_current_context().exit(WORK_LEFT)
