"""A row of a user's file, which knows where it came from."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError
from emo_assets.records import MAX_REPLY_CHARACTERS

_ROUNDED = re.compile(r"\d([.,]\d+)?[Ee]\+\d+")
# A spreadsheet keeps 15 digits.
_ROUNDED_FROM = 1e15
_MAY_BE_MISDECODED = re.compile(r"[\x80-\xff]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Row:
    file: Path
    place: str
    fields: dict[str, Any]

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, {self.place}: {message}")

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        if value is None:
            return ""
        if isinstance(value, list | dict):
            raise self.error(f"`{name}` must be text. Put it in quotes.")
        if isinstance(value, str) and len(value) > MAX_REPLY_CHARACTERS:
            raise self.error(f"`{name}` is over {MAX_REPLY_CHARACTERS} characters. Shorten it.")
        try:
            return clean(value)
        except UnicodeEncodeError:
            raise self.error(f"`{name}` holds half of a character. Type it again.") from None

    def prose(self, name: str) -> str:
        """A dialogue's words, with the damage undone that well-known data sets ship with."""
        value = self.fields.get(name)
        if not isinstance(value, str):
            return self.text(name)
        if _MAY_BE_MISDECODED.search(value):
            import ftfy

            value = ftfy.fix_encoding(value)
        text = Row(self.file, self.place, {name: value.replace("_comma_", ",")}).text(name)
        if control := _CONTROL.search(text):
            code = f"U+{ord(control[0]):04X}"
            raise self.error(f"`{name}` holds the control character {code}. Delete it.")
        return text

    def required(self, name: str) -> str:
        if not (value := self.text(name)):
            raise self.error(f"`{name}` is empty or missing. Fill it in.")
        return value

    def identifier(self, name: str) -> str:
        """A spreadsheet turns the id 7 into 7.0."""
        value = self.required(name)
        given = self.fields[name]
        is_number = isinstance(given, float) or (type(given) is int and self.file.suffix == ".xlsx")
        if _ROUNDED.fullmatch(value) or (is_number and given >= _ROUNDED_FROM):
            raise self.error(
                f"the {name} '{value}' was rounded by a spreadsheet, so several may now be equal. "
                "Take them from the source again, into a column that is formatted as text."
            )
        return value[:-2] if value.endswith(".0") and value[:-2].isdigit() else value

    def child(self, place: str, value: Any) -> "Row":
        return object_row(self.file, f"{self.place}, {place}", value)

    def refuse_misspelt(self, known: Collection[str]) -> None:
        """Other columns are allowed, but a near miss would silently go unused."""
        if miss := _near_miss(tuple(self.fields), tuple(known)):
            raise self.error("`{}` is unknown. Did you mean `{}`?".format(*miss))


@lru_cache(maxsize=256)
def _near_miss(names: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, str] | None:
    unused = [name for name in known if name not in names]
    for name in names:
        if name not in known and (near := get_close_matches(name, unused, n=1, cutoff=0.8)):
            return name, near[0]
    return None


def clean(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.encode().decode())
        text = text.replace("\xa0", " ").replace("\u200b", "").replace("\ufeff", "")
    return text.replace("\r\n", "\n").strip()


@lru_cache(maxsize=1_024, typed=True)
def column_name(name: Any) -> str:
    return re.sub(r"[\s-]+", "_", clean(name).lower())


def object_row(file: Path, place: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise InputError(f"{file}, {place}: expected an object in {{braces}}.")
    return Row(file, place, {column_name(name): field for name, field in value.items()})
