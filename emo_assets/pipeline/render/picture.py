"""Draws text as a PNG that is as tall as the text needs."""

import io
from collections.abc import Iterator
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from emo_assets.font import FONT_PATH

WIDTH = 768
MARGIN = 32
FONT_SIZE = 28
LINE_HEIGHT = 42
PARAGRAPH_GAP = 12
HANGING_INDENT = 32
# Pictures are stored under this, so a new Pillow does not change what models were shown.
LAYOUT = (WIDTH, MARGIN, FONT_SIZE, LINE_HEIGHT, PARAGRAPH_GAP, HANGING_INDENT)
_SHADE = 85
_NEAREST_SHADE = [round(grey / _SHADE) for grey in range(256)]
# A dialogue's pictures are drawn one after another, and share most of their lines.
_LINES_AT_HAND = 64


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_PATH, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)


def wrap(paragraph: str) -> Iterator[str]:
    """Break at spaces, and inside a word only when it is wider than a line."""
    room = WIDTH - 2 * MARGIN - HANGING_INDENT
    line = ""
    for word in paragraph.split():
        if line and _font().getlength(f"{line} {word}") <= room:
            line = f"{line} {word}"
            continue
        if line:
            yield line
        line = ""
        for character in word:
            if _font().getlength(line + character) > room:
                yield line
                line = ""
            line += character
    yield line


@lru_cache(_LINES_AT_HAND)
def _inked_lines(paragraph: str) -> list[Image.Image | None]:
    """Each line as a mask with a margin all round, or None if it is blank."""

    def inked(line: str) -> Image.Image:
        mask = Image.new("L", (WIDTH, LINE_HEIGHT + 2 * MARGIN))
        ImageDraw.Draw(mask).text((MARGIN, MARGIN), line, font=_font(), fill="white")
        return mask

    return [inked(line) if line else None for line in wrap(paragraph)]


def draw(text: str) -> bytes:
    placed = []
    top = MARGIN
    for paragraph in text.splitlines():
        for index, mask in enumerate(_inked_lines(paragraph)):
            if mask:
                placed.append(((HANGING_INDENT if index else 0, top - MARGIN), mask))
            top += LINE_HEIGHT if mask else PARAGRAPH_GAP
        top += PARAGRAPH_GAP
    image = Image.new("L", (WIDTH, top - PARAGRAPH_GAP + MARGIN), "white")
    for corner, mask in placed:
        image.paste("black", corner, mask)
    buffer = io.BytesIO()
    # These bytes are part of a call's key, so the level stays.
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def preview(data: bytes) -> bytes:
    """A grey picture at half its size and in four shades, which takes a sixth of the bytes."""
    image = Image.open(io.BytesIO(data))
    if image.mode != "L":
        return data
    shaded = image.reduce(2).point(_NEAREST_SHADE)
    shaded.putpalette([shade * _SHADE for shade in range(4) for _ in "rgb"])
    shaded.save(buffer := io.BytesIO(), "PNG", bits=2)
    return buffer.getvalue()


def is_png(data: bytes) -> bool:
    try:
        Image.open(io.BytesIO(data), formats=["PNG"]).verify()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False
    return True
