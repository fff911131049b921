"""What a study, or `emo pool`, says of how its pool is laid out."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from emo_assets.errors import suggest

COLUMNS = ("id", "category", "situation", "turns", "speaker", "text", "turn", "audio")
# The emotion of the words, where the voice has another. It stays one of the further columns.
WORDS_CATEGORY = "words_category"
LabelEach = Literal["dialogue", "utterance"]


def checked_columns(columns: dict[str, str]) -> dict[str, str]:
    for name in columns:
        if name not in (*COLUMNS, WORDS_CATEGORY):
            fix = suggest(name, [*COLUMNS, WORDS_CATEGORY])
            raise ValueError(f"'{name}' is none of our names, which stand before the =. {fix}")
    return columns


ColumnNames = Annotated[dict[str, str], AfterValidator(checked_columns)]


class Layout(NamedTuple):
    # By our name, the pool's own.
    columns: dict[str, str]
    # None: as the labels show.
    label_each: LabelEach | None = None
