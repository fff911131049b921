"""Tables on stdout."""

import json
import math
from decimal import Decimal
from typing import Any

import click

from emo_assets.report.formats import as_csv, as_latex, as_markdown, plain
from emo_assets.store.database import Table


def print_table(table: Table, style: str = "table", title: str | None = None) -> None:
    if style == "json":
        rows = [{name: _json(value) for name, value in row.items()} for row in table.dicts()]
        click.echo(json.dumps(rows, ensure_ascii=False, default=str))
    elif style == "csv":
        click.echo(as_csv(table), nl=False)
    elif style == "markdown":
        click.echo(as_markdown(table), nl=False)
    elif style == "latex":
        click.echo(as_latex(table, fits_the_line=True), nl=False)
    elif table.rows or not title:
        from tabulate import tabulate

        cells = [[printable(value) for value in row] for row in table.rows]
        alignment = ["right" if number else "left" for number in table.numeric] if cells else None
        click.echo(f"\n{title}\n" if title else "", nl=False)
        click.echo(tabulate(cells, table.columns, disable_numparse=True, colalign=alignment))


def printable(value: Any) -> str:
    # A reply's control characters must not reach the terminal.
    text = value if isinstance(value, str) else plain(value)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
