"""The packaged Korean font, for stimuli and figures alike."""

from functools import cache

import pylopdf_fonts_ko
from fontTools.ttLib import TTFont

FONT_PATH = str(pylopdf_fonts_ko.sans_path())


@cache
def _code_points() -> frozenset[int]:
    with TTFont(FONT_PATH, lazy=True) as font:
        return frozenset(font.getBestCmap())


def missing_glyphs(text: str) -> str:
    """The characters of `text` that would be drawn as empty boxes."""
    return "".join(sorted({c for c in text if not c.isspace() and ord(c) not in _code_points()}))
