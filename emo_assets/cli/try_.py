"""`emo try`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from emo_assets.cli.interrupts import leave_on_second_interrupt
from emo_assets.cli.options import WORK_LEFT, changes_have_begun, chosen_study, study_option
from emo_assets.cli.printing import printable
from emo_assets.errors import InputError, suggest
from emo_assets.records import Part

if TYPE_CHECKING:
    from emo_assets.run.trial import Exchange

_LONGEST_TEXT = 1_200


@click.command("try")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@study_option
def try_(names: tuple[str, ...]) -> None:
    """Prove each model, judge and voice with the fewest real calls.

    NAME is a model, a judge, tts or intelligibility. The calls are stored and budgeted as usual.
    """
    from emo_assets.run.clip_lengths import long_clip_warnings
    from emo_assets.run.grid import Grid
    from emo_assets.run.trial import try_entries

    grid = Grid(study := chosen_study())
    if not grid.samples:
        raise InputError(f'{study.file}: there is nothing to try. Add pool = "FILE" and a model.')
    known = [*study.active_models, *study.active_judges, "tts", "intelligibility"]
    for name in set(names) - set(known):
        raise InputError(f"no entry '{name}' is switched on. {suggest(name, known)}")
    changes_have_begun()
    leave_on_second_interrupt()
    tried, failed = {}, {}
    for outcome in try_entries(grid, names):
        entry = outcome.probe.entry
        tried[entry] = True
        click.echo(f"{'FAILED' if outcome.problem else 'ok'}: {entry}, {outcome.probe.about}")
        for exchange in outcome.exchanges:
            for label, text in _lines(exchange):
                _show(label, text)
        if outcome.problem:
            failed[entry] = True
            _show("problem", outcome.problem)
        click.echo()
    for warning in long_clip_warnings(Grid(study)):
        click.echo(f"Warning: {warning}")
    if untried := [name for name in names if name not in tried]:
        click.echo(f"The study has no call for {', '.join(untried)}.")
    if failed:
        click.echo(f"{len(failed)} of {len(tried)} entries failed: {', '.join(failed)}.")
        click.get_current_context().exit(WORK_LEFT)
    if tried:
        click.echo(f"Proved: {', '.join(tried)}. Next: emo plan")


def _lines(exchange: "Exchange") -> Iterator[tuple[str, str]]:
    request, answer = exchange.call.request, exchange.answer
    yield "to", f"{exchange.call.owner}: {exchange.call.engine.description}"
    yield "system", request.options.get("system", "")
    yield "request", "\n".join(map(_part, request.parts))
    if answer is None:
        return
    yield "reasoning", answer.reasoning
    yield "reply", answer.text + (" [cut off by the token limit]" if answer.truncated else "")
    yield "listen", f"{answer.audio.path} ({answer.audio.seconds:.1f} s)" if answer.audio else ""
    counts = [f"{n} {kind.replace('_', ' ')}" for kind, n in vars(answer.usage).items() if n]
    yield "tokens", ", ".join(counts) or "not reported"
    seconds = "" if exchange.seconds is None else f"{exchange.seconds:.1f}"
    yield (
        "seconds",
        seconds + (" (a stored answer: no call was made)" if exchange.was_stored else ""),
    )


def _part(part: Part) -> str:
    return part.strip() if isinstance(part, str) else f"[{part.kind}: {part.path}]"


def _show(label: str, text: str) -> None:
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}\n[…]\n{text[-_LONGEST_TEXT // 2 :]}"
    for index, line in enumerate(filter(None, text.strip().splitlines())):
        click.echo(f"  {'' if index else label:10}{printable(line)}")
