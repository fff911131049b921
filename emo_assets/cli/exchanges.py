"""A call and its reply on the terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from emo_assets.cli.printing import printable

if TYPE_CHECKING:
    from emo_assets.pipeline.exchanges import Exchange


def exchange_lines(exchange: "Exchange") -> Iterator[tuple[str, str]]:
    from emo_assets.calls.as_text import prompt_of

    call, answer = exchange.call, exchange.answer
    yield "to", f"{call.entry}: {call.engine.description}"
    yield "request", prompt_of(call, lambda path: path if path.exists() else "not made yet")
    if answer:
        yield "reasoning", answer.reasoning
        yield "reply", answer.text + (" [cut off by the token limit]" if answer.truncated else "")
        if answer.audio:
            yield "listen", f"{answer.audio.path} ({answer.audio.seconds:.1f} s)"
        counts = [f"{n} {kind.replace('_', ' ')}" for kind, n in vars(answer.usage).items() if n]
        yield "tokens", ", ".join(counts) or "not reported"
        yield "seconds", "" if exchange.seconds is None else f"{exchange.seconds:.1f}"


def print_labelled(label: str, text: str) -> None:
    for index, line in enumerate(text.strip().splitlines()):
        click.echo(f"  {'' if index else label:10}{printable(line)}".rstrip())
