"""`emo try`."""

import time

import click

from emo_assets.cli.exchanges import exchange_lines, print_labelled
from emo_assets.cli.interrupts import leave_on_second_interrupt
from emo_assets.cli.options import changes_have_begun, chosen_study, known, study_option
from emo_assets.errors import WORK_LEFT, InputError


@click.command("try")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@study_option
def try_(names: tuple[str, ...]) -> None:
    """Prove each model, judge and voice with the fewest real calls.

    NAME is a model, a judge, tts, intelligibility, or a derived variant that has a voice. The calls
    are stored and budgeted as usual.
    """
    from emo_assets.cli.clip_lengths import long_clip_warnings
    from emo_assets.cli.trial import try_entries
    from emo_assets.pipeline.grid import Grid, grid_for_calls

    grid = grid_for_calls(study := chosen_study(), names)
    if not grid.dialogues:
        raise InputError(f'{study.file}: there is nothing to try. Add pool = "FILE" and a model.')
    entries = [*study.active_models, *study.active_judges, *study.derived_variants]
    names = known("NAME", names, [*entries, "tts", "intelligibility"])
    changes_have_begun()
    leave_on_second_interrupt()
    tried, failed, doubted, started = {}, {}, {}, time.time()
    for proof in try_entries(grid, names):
        entry = proof.probe.entry
        tried[entry] = True
        click.echo(f"{'FAILED' if proof.problem else 'ok'}: {entry}, {proof.probe.about}")
        for exchange in proof.exchanges:
            for label, text in exchange_lines(exchange):
                print_labelled(label, text)
            if exchange.answer and (exchange.made_at or 0) < started:
                print_labelled("", "(a stored answer: no call was made)")
        for label, text in proof.facts:
            print_labelled(label, text)
        for doubt in proof.doubts:
            doubted[entry] = True
            print_labelled("doubt", doubt)
        if proof.problem:
            failed[entry] = True
            print_labelled("problem", proof.problem)
        click.echo()
    for warning in long_clip_warnings(Grid(study)):
        click.echo(f"Warning: {warning}")
    if untried := [name for name in names if name not in tried]:
        click.echo(f"The study has no call for {', '.join(untried)}.")
    if failed:
        click.echo(f"{len(failed)} of {len(tried)} entries failed: {', '.join(failed)}.")
        click.get_current_context().exit(WORK_LEFT)
    if doubted:
        click.echo(f"Answered, with a doubt above: {', '.join(doubted)}.")
    if proved := [entry for entry in tried if entry not in doubted]:
        click.echo(f"Proved: {', '.join(proved)}. Next: emo plan")
