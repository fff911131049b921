"""The entry point, and how errors leave it."""

import errno
from typing import Any

import click

from emo_assets.cli import bring, inspect, serve, start, work
from emo_assets.cli.options import BAD_INPUT, WORK_LEFT, study_option
from emo_assets.errors import InputError


class _Emo(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            context.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted. What was answered is stored; run again to go on.", err=True)
            context.exit(WORK_LEFT)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            fix = " What was answered is stored. Free some space and run again." * is_full
            click.echo(f"Error: {error}.{fix}", err=True)
            context.exit(WORK_LEFT if is_full else BAD_INPUT)


@click.group(cls=_Emo, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="emo-assets")
@study_option
def emo() -> None:
    """Measure how omni-modal models understand and answer Korean emotion.

    Exit codes: 0 done; 2 bad input, nothing changed; 3 work is left that a rerun would try.
    """


for command in (
    *(start.init, start.pool, start.env),
    *(work.run, work.report),
    *(inspect.plan, inspect.status, inspect.doctor, inspect.query),
    *(serve.ui, serve.listen, serve.worker),
    bring.import_,
):
    emo.add_command(command)
