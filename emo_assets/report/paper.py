"""A table for a paper, in files that hold what the page shows."""

import re
from pathlib import Path

from wcwidth import wcswidth

from emo_assets.report import formats
from emo_assets.report.sheet import Cell, Sheet

# A float cannot break across pages.
_LINES_PER_FLOAT = 36
_WIDEST_UNWRAPPED = 30


def write_sheet(sheet: Sheet, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    # Excel needs the byte-order mark to show Hangul.
    Path(f"{stem}.csv").write_text(formats.as_csv(sheet.table), encoding="utf-8-sig")
    if sheet.is_open:
        Path(f"{stem}.tex").write_text(as_floats(sheet, stem.name), encoding="utf-8")


def as_figure(pdf: str, caption: str) -> str:
    """`pdf` is its path from the report's folder."""
    graphic = formats.within_the_line(f"\\includegraphics{{{pdf}}}")
    return (
        f"\\begin{{figure}}[htbp]\n\\centering\n{graphic}\\caption[]{{{_breakable(caption)}}}\n"
        f"\\label{{fig:{Path(pdf).stem}}}\n\\end{{figure}}\n"
    )


def as_floats(sheet: Sheet, name: str) -> str:
    columns = list(zip(*sheet.rows, strict=True))
    wraps = [max(wcswidth(cell.text) for cell in column) > _WIDEST_UNWRAPPED for column in columns]
    alignment = "".join(
        r">{\raggedright\arraybackslash}p{13em}" if is_wrapped
        else "r" if any(cell.is_number for cell in column) else "l"
        for column, is_wrapped in zip(columns, wraps, strict=True)
    )  # fmt: skip
    header = [_stacked(name) for name in sheet.columns]
    pages: list[list[list[str]]] = [[]]
    used = 0
    for row in sheet.rows:
        height = max(map(_height, row))
        if used + height > _LINES_PER_FLOAT and pages[-1]:
            pages.append([])
            used = 0
        pages[-1].append(list(map(_cell, row)))
        used += height
    floats = ["% Needs the packages array, booktabs and graphicx, and kotex for Hangul.\n"]
    for number, lines in enumerate(pages):
        caption = f"{sheet.caption} (continued)." if number else f"{sheet.caption}. {sheet.note}"
        label = f"{name}-{number + 1}" if number else name
        floats.append(
            "\\begin{table}[htbp]\n\\centering\\small\\setlength{\\tabcolsep}{4pt}\n"
            f"\\caption[]{{{_breakable(caption)}}}\n\\label{{tab:{label}}}\\smallskip\n"
            f"{formats.within_the_line(formats.tabular(alignment, header, lines))}\\end{{table}}\n"
        )
    return "".join(floats)


def _height(cell: Cell) -> int:
    """In lines, and rather too many: a line of a wrapped column may be half empty."""
    if (width := wcswidth(cell.text)) > _WIDEST_UNWRAPPED:
        return 1 + 2 * width // _WIDEST_UNWRAPPED
    return 2 if _is_stacked(cell) else 1


def _breakable(text: str) -> str:
    """A model's name may be longer than its column."""
    pieces = re.findall(r"[^-_/]{1,20}[-_/]*|[-_/]+", text)
    is_long = any(len(word) > _WIDEST_UNWRAPPED * 2 // 3 for word in text.split())
    if not is_long:
        return formats.latex_text(text)
    return r"\allowbreak{}".join(piece.translate(formats.LATEX) for piece in pieces)


def _is_stacked(cell: Cell) -> bool:
    return bool(cell.aside) and not cell.is_number


def _cell(cell: Cell) -> str:
    text = _breakable(formats.plain(cell.text))
    aside = rf"{{\scriptsize({formats.latex_text(cell.aside)})}}" if cell.aside else ""
    if _is_stacked(cell):
        return _lines([text, aside], "t")
    return f"{text} {aside}".strip() + formats.latex_text(cell.mark)


def _stacked(heading: str) -> str:
    """A heading is often far wider than the numbers under it."""
    words = heading.split()
    if wcswidth(heading) <= 14 or len(words) < 2:
        return formats.latex_text(heading)
    middle = min(
        range(1, len(words)), key=lambda n: abs(len(" ".join(words[:n])) - len(heading) / 2)
    )
    return _lines([formats.latex_text(" ".join(w)) for w in (words[:middle], words[middle:])], "b")


def _lines(lines: list[str], anchor: str) -> str:
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}l@{{}}}}{body}\end{{tabular}}"
