"""The fonts of a picture: the user's own, shaped for its script, and ours for what it lacks."""

import unicodedata
from collections import Counter
from itertools import groupby
from pathlib import Path

import regex
from PIL import ImageDraw, ImageFont, features

from emo_assets.font import FONT_PATH, characters_of

# These are legible when each letter simply follows the one before it.
_NEEDS_SHAPING = regex.compile(
    r"[^\p{Latin}\p{Greek}\p{Cyrillic}\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Common}]"
)


def is_right_to_left(paragraph: str) -> bool:
    """By most of its letters, since a speaker's name in Latin letters may come first."""
    ways = Counter(map(unicodedata.bidirectional, paragraph))
    return ways["R"] + ways["AL"] > ways["L"]


class Typeface:
    def __init__(self, own_font: Path | None, size: int) -> None:
        self._own = str(own_font) if own_font else None
        self._is_shaped = bool(own_font and features.check("raqm"))
        layout = ImageFont.Layout.RAQM if self._is_shaped else ImageFont.Layout.BASIC
        paths = filter(None, (self._own, FONT_PATH))
        self._fonts = {path: ImageFont.truetype(path, size, layout_engine=layout) for path in paths}
        self._drawable: set[str] = set()

    def missing_glyphs(self, text: str) -> str:
        """The characters that would be drawn as empty boxes."""
        new = set(text) - self._drawable
        lacking = {each for each in new if not each.isspace() and not self._font_of(each)}
        self._drawable |= new - lacking
        return "".join(sorted(lacking))

    def cannot_shape(self, text: str) -> bool:
        return bool(self._own and not self._is_shaped and _NEEDS_SHAPING.search(text))

    def width(self, line: str) -> float:
        return sum(font.getlength(run) for font, run in self._runs(line))

    def write(
        self, draw: ImageDraw.ImageDraw, corner: tuple[float, float], line: str, is_turned: bool
    ) -> None:
        left, top = corner
        baseline = top + self._fonts[FONT_PATH].getmetrics()[0]
        direction = ("rtl" if is_turned else "ltr") if self._is_shaped else None
        for font, run in self._runs(line)[:: -1 if is_turned else 1]:
            draw.text((left, baseline), run, "white", font, "ls", direction=direction)
            left += font.getlength(run)

    def _runs(self, line: str) -> list[tuple[ImageFont.FreeTypeFont, str]]:
        if not self._own:
            return [(self._fonts[FONT_PATH], line)]
        runs = groupby(line, self._font_of)
        return [(self._fonts[path or FONT_PATH], "".join(run)) for path, run in runs]

    def _font_of(self, character: str) -> str | None:
        # A joiner has no glyph, and tells the shaper how to set its neighbours.
        if self._is_shaped and unicodedata.category(character) == "Cf":
            return self._own
        return next((path for path in self._fonts if character in characters_of(path)), None)
