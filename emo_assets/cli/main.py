"""The entry point, and how errors leave it."""

import errno
from typing import Any

import click

from emo_assets.cli import (
    doctor,
    env,
    export,
    fetch,
    import_,
    init,
    listen,
    plan,
    pool,
    query,
    report,
    run,
    show,
    status,
    try_,
    ui,
    verify,
    worker,
)
from emo_assets.cli.options import study_option
from emo_assets.errors import BAD_INPUT, WORK_LEFT, InputError, WorkLeft
from emo_assets.garbage import collect_rarely
from emo_assets.progress import watch


class _Emo(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            context.exit(context.meta.get("error_code", BAD_INPUT))
        except WorkLeft as error:
            click.echo(f"Error: {error}", err=True)
            context.exit(WORK_LEFT)
        except KeyboardInterrupt:
            click.echo("Interrupted. What was answered is stored; run again to go on.", err=True)
            context.exit(WORK_LEFT)
        except BrokenPipeError:
            raise
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                fix = "What was answered is stored. Free some space and run again."
                click.echo(f"Error: the disk is full. {fix}", err=True)
                context.exit(WORK_LEFT)
            click.echo(f"Error: {error}.", err=True)
            context.exit(context.meta.get("error_code", BAD_INPUT))


@click.group(cls=_Emo, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="emo-assets")
@study_option
def emo() -> None:
    """Measure how omni-modal models understand and answer Korean emotion.

    Exit codes: 0 done; 2 bad input, nothing changed; 3 work is left that a rerun would try.
    """
    collect_rarely()


for command in (
    *(init.init, pool.pool, env.env, import_.import_, doctor.doctor, try_.try_, plan.plan),
    *(run.run, status.status, show.show, query.query, report.report, ui.ui, listen.listen),
    *(export.export, verify.verify, fetch.fetch, worker.worker),
):
    emo.add_command(command)


def main() -> None:
    watch()
    emo(prog_name="emo")
