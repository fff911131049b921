"""Tables as CSV, Markdown and LaTeX, in which no cell can become markup or a formula."""

import csv
import io
import re
from typing import Any

from emo_assets.store.database import Table

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$!:@]")
LATEX = str.maketrans(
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
        "−": "$-$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "§": r"\S{}",
        "→": r"$\rightarrow$",
        "×": r"$\times$",
        "≤": r"$\le$",
        "·": r"$\cdot$",
    }
)


def plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if not value or abs(value) >= 0.001 else f"{value:.1e}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    text = "" if value is None else str(value)
    return " ".join(_CONTROL.sub(" ", text).split())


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


def markdown_text(value: Any) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", plain(value))


def as_markdown(table: Table) -> str:
    def line(row: Any) -> str:
        return "| " + " | ".join(map(markdown_text, row)) + " |\n"

    rule = "|" + "".join("---:|" if number else "---|" for number in table.numeric) + "\n"
    return line(table.columns) + rule + "".join(map(line, table.rows))


def latex_text(value: Any) -> str:
    return plain(value).translate(LATEX)


def as_latex(table: Table, fits_the_line: bool = False) -> str:
    header, *lines = (list(map(latex_text, row)) for row in (table.columns, *table.rows))
    latex = tabular("".join("r" if number else "l" for number in table.numeric), header, lines)
    if fits_the_line:
        needs = "% Needs the packages booktabs and graphicx, and kotex for Hangul.\n"
        return needs + within_the_line(latex)
    return "% Needs the package booktabs, and kotex for Hangul.\n" + latex


def tabular(alignment: str, header: list[str], lines: list[list[str]]) -> str:
    top, *body = (" & ".join(line) + " \\\\\n" for line in (header, *lines))
    return (
        f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{top}\\midrule\n"
        f"{''.join(body)}\\bottomrule\n\\end{{tabular}}\n"
    )


def within_the_line(latex: str) -> str:
    """Scaled down if it is too wide, and never up."""
    width = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
    return f"\\noindent\\resizebox{{{width}}}{{!}}{{%\n{latex.rstrip()}}}\n"
