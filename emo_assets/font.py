"""The packaged Korean font, for stimuli and figures alike, and what any font can draw."""

from functools import cache
from pathlib import Path

import pylopdf_fonts_ko
from fontTools.ttLib import TTFont

FONT_PATH = str(pylopdf_fonts_ko.sans_path())


@cache
def characters_of(font_path: str) -> frozenset[str]:
    with TTFont(font_path, lazy=True, fontNumber=0) as font:
        return frozenset(map(chr, font.getBestCmap()))


def font_problem(path: Path) -> str | None:
    try:
        characters_of(str(path))
    except FileNotFoundError:
        return "does not exist. Correct the path."
    except Exception:
        # A cut file fails in any of its tables, each with an error of its own.
        return "is no font that can be read. Name a .ttf or .otf file."
    return None
