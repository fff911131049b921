"""Tables as CSV, Markdown and LaTeX, in which no cell can become markup or a formula."""

import csv
import io
import re
from typing import Any

from emo_assets.db.results import Table

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$!:@]")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After a row's closing \\, a [ or * would be read as part of that command.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if not value or abs(value) >= 0.001 else f"{value:.1e}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    return "" if value is None else " ".join(str(value).split())


def as_csv(table: Table) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe. Numbers keep every digit."""

    def line(row: Any) -> str:
        # The writer quotes only the line breaks that it ends its rows with, so it is given both.
        csv.writer(buffer := io.StringIO(), lineterminator="\r\n").writerow(
            f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
            for value in row
        )
        return buffer.getvalue().removesuffix("\r\n") + "\n"

    return "".join(map(line, (table.columns, *table.rows)))


def as_markdown(table: Table) -> str:
    def line(row: Any) -> str:
        return "| " + " | ".join(_MARKDOWN.sub(r"\\\g<0>", plain(value)) for value in row) + " |\n"

    rule = "|" + "".join("---:|" if number else "---|" for number in table.numeric) + "\n"
    return line(table.columns) + rule + "".join(map(line, table.rows))


def as_latex(table: Table) -> str:
    def line(row: Any) -> str:
        return " & ".join(plain(value).translate(_LATEX) for value in row) + " \\\\\n"

    alignment = "".join("r" if number else "l" for number in table.numeric)
    return (
        "% Needs the package booktabs, and kotex for Hangul.\n"
        f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{line(table.columns)}\\midrule\n"
        f"{''.join(map(line, table.rows))}\\bottomrule\n\\end{{tabular}}\n"
    )
