"""Draws text as a PNG that is as tall as the text needs, and cuts a tall one into pages."""

import io
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import regex
from PIL import Image, ImageDraw

from emo_assets.pipeline.render.typeface import Typeface, is_right_to_left

WIDTH = 768
MARGIN = 32
FONT_SIZE = 28
LINE_HEIGHT = 42
PARAGRAPH_GAP = 12
HANGING_INDENT = 32
# Pictures are stored under this, so a new Pillow does not change what models were shown.
LAYOUT = (WIDTH, MARGIN, FONT_SIZE, LINE_HEIGHT, PARAGRAPH_GAP, HANGING_INDENT)
# Servers shrink a picture that is taller.
TALLEST = 2_048
PAGE_HEIGHT = 1_280
MOST_PAGES = 10
_SHADE = 85
_NEAREST_SHADE = [round(grey / _SHADE) for grey in range(256)]
# A dialogue's pictures are drawn one after another, and share most of their lines.
_LINES_AT_HAND = 64


@lru_cache(8)
def typeface(own_font: Path | None = None, version: str = "") -> Typeface:
    return Typeface(own_font, FONT_SIZE)


def wrap(paragraph: str, face: Typeface) -> Iterator[str]:
    """Break at spaces, and inside a word only when it is wider than a line."""
    room = WIDTH - 2 * MARGIN - HANGING_INDENT
    line = ""
    for word in paragraph.split():
        if line and face.width(f"{line} {word}") <= room:
            line = f"{line} {word}"
            continue
        if line:
            yield line
        line = ""
        # A letter keeps its marks.
        for letter in regex.findall(r"\X", word):
            if face.width(line + letter) > room:
                yield line
                line = ""
            line += letter
    yield line


@lru_cache(_LINES_AT_HAND)
def _inked_lines(paragraph: str, face: Typeface) -> list[Image.Image | None]:
    """Each line as a mask with a margin all round, or None if it is blank."""
    is_turned = is_right_to_left(paragraph)

    def inked(line: str) -> Image.Image:
        mask = Image.new("L", (WIDTH, LINE_HEIGHT + 2 * MARGIN))
        left = WIDTH - MARGIN - face.width(line) if is_turned else MARGIN
        face.write(ImageDraw.Draw(mask), (left, MARGIN), line, is_turned)
        return mask

    return [inked(line) if line else None for line in wrap(paragraph, face)]


def draw(text: str, face: Typeface) -> bytes:
    placed = []
    top = MARGIN
    for paragraph in text.splitlines():
        indent = -HANGING_INDENT if is_right_to_left(paragraph) else HANGING_INDENT
        for index, mask in enumerate(_inked_lines(paragraph, face)):
            if mask:
                placed.append(((indent if index else 0, top - MARGIN), mask))
            top += LINE_HEIGHT if mask else PARAGRAPH_GAP
        top += PARAGRAPH_GAP
    image = Image.new("L", (WIDTH, top - PARAGRAPH_GAP + MARGIN), "white")
    for corner, mask in placed:
        image.paste("black", corner, mask)
    return _png(image)


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # These bytes are part of a call's key, so the level stays.
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def height_of(path: Path) -> int:
    """0 if it is gone or damaged, which is found and mended before it is sent."""
    try:
        with Image.open(path) as image:
            return image.height
    except OSError:
        return 0


def pages_of(path: Path) -> list[bytes]:
    """Of about one height, and cut between two lines."""
    with Image.open(path) as image:
        is_blank = (np.asarray(image) == 255).all(axis=1)
        # The count of blank rows around each, which is highest between two lines.
        clearance = np.convolve(is_blank, np.ones(PARAGRAPH_GAP + 1), "same")
        count = math.ceil(image.height / (PAGE_HEIGHT - 2 * (MARGIN + LINE_HEIGHT)))
        cuts = [MARGIN // 2]
        for number in range(1, count):
            start = number * image.height // count - LINE_HEIGHT
            cuts.append(start + int(np.argmax(clearance[start : start + 2 * LINE_HEIGHT])))
        pages = []
        for top, bottom in pairwise([*cuts, image.height - MARGIN // 2]):
            page = Image.new("L", (WIDTH, bottom - top + MARGIN), "white")
            page.paste(image.crop((0, top, WIDTH, bottom)), (0, MARGIN // 2))
            pages.append(_png(page))
    return pages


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
