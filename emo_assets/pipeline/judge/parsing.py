"""Reads a judge's JSON object out of whatever surrounds it. Its reasoning is already removed."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import json_repair

# A remark may follow in brackets, as long as it names no reply.
_CHOICE = re.compile(
    r"\W*(?:(?:reply|response|answer|응답|답변)[ _#]*)?"
    r"(?:(?P<position>[12])(?:\.0|번)?|tie|draw|equal|무승부|동점)[\]*.\s]*(?:\([^\d]*\))?",
    re.IGNORECASE,
)
_SCORE = re.compile(r"([1-5])(?:\.0)?\s*(?:/\s*5|out of 5|점)?\s*(?:\([^\d]*\))?")
_ONE_REPLY = re.compile(r"((reply|response|answer|응답|답변)[ _#]*)?[12ab]|first|second", re.I)
_OBJECT_START = re.compile(r'\{\s*"')
# Repair is slow on long text, and no verdict is this long.
_LONGEST_REPAIR = 20_000


@dataclass(frozen=True)
class Ruling:
    choices: dict[str, str]
    reason: str | None = None


def parse_ruling(text: str, axes: Collection[str]) -> Ruling | None:
    """None unless every axis has a verdict and the reply does not contradict itself."""
    for objects in (_objects(text), _repaired_objects(text)):
        answers = [fields for found in objects if (fields := _by_axis(found, axes))]
        rulings = [ruling for fields in answers if (ruling := _ruling(fields, axes))]
        # A reply that marks each side, 1 to 5, also has a 1 and a 2 that name no position.
        if any(_is_a_mark(fields[axis.lower()]) for fields in answers for axis in axes):
            return None
        if rulings:
            return rulings[0] if all(r.choices == rulings[0].choices for r in rulings) else None
    return None


def parse_scores(text: str, axes: Collection[str]) -> Ruling | None:
    """None unless every axis has one whole score from 1 to 5."""
    for objects in (_objects(text), _repaired_objects(text)):
        rulings = []
        for fields in filter(None, (_by_axis(found, axes) for found in objects)):
            scores = {axis: _score(fields[axis.lower()]) for axis in axes}
            if all(scores.values()):
                rulings.append(Ruling(scores, _reason(fields)))
        if rulings:
            return rulings[0] if all(r.choices == rulings[0].choices for r in rulings) else None
    return None


def _score(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("score")
    found = _SCORE.fullmatch(unicodedata.normalize("NFKC", str(value)).strip())
    return found[1] if found else ""


def _reason(fields: dict[str, Any]) -> str | None:
    return str(fields.get("reason") or "").encode(errors="replace").decode() or None


def _by_axis(found: dict[str, Any], axes: Collection[str]) -> dict[str, Any] | None:
    fields = {str(key).strip().lower(): value for key, value in found.items()}
    return fields if all(axis.lower() in fields for axis in axes) else None


def _is_a_mark(value: Any) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+)?", str(value))) and float(value) not in (1, 2)


def _ruling(fields: dict[str, Any], axes: Collection[str]) -> Ruling | None:
    choices = {}
    for axis in axes:
        value = fields[axis.lower()]
        spelt = unicodedata.normalize("NFKC", str(value)).strip()
        if (
            isinstance(value, dict)
            or spelt.startswith("-")
            or not (match := _CHOICE.fullmatch(spelt))
        ):
            return None
        choices[axis] = match["position"] or "tie"
    return Ruling(choices, _reason(fields))


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The valid ones, however deep, also in a reply that is one JSON string."""
    decoder = json.JSONDecoder(strict=False)
    if text.startswith('"{'):
        with suppress(ValueError):
            text = decoder.decode(text)
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
            yield from _nested(found)
        except (ValueError, RecursionError):
            position = start.end()


def _repaired_objects(text: str) -> Iterator[dict[str, Any]]:
    """Only up to a closing brace: repair would also finish a reply that was cut off."""
    closed = text[max(0, text.find("{")) : text.rfind("}") + 1]
    if closed.startswith("{") and len(closed) <= _LONGEST_REPAIR:
        with suppress(ValueError, RecursionError):
            yield from _nested(json_repair.loads(closed))


def _nested(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        # What stands under a reply's name describes that reply, and compares nothing.
        value = [inner for key, inner in value.items() if not _ONE_REPLY.fullmatch(key)]
    for inner in value if isinstance(value, list) else []:
        yield from _nested(inner)
