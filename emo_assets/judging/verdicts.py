"""Reads a judge's JSON object out of whatever surrounds it."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

_SPELLINGS = {"1": "1", "1.0": "1", "2": "2", "2.0": "2", "tie": "tie"}
_OBJECT_START = re.compile(r'\{\s*"')


@dataclass(frozen=True)
class Ruling:
    choices: dict[str, str]
    reason: str | None = None


def parse_ruling(text: str, axes: Collection[str]) -> Ruling | None:
    """None unless every axis has a verdict and the reply does not contradict itself."""
    rulings = []
    for found in _objects(text.rpartition("</think>")[2]):
        fields = {key.strip().lower(): value for key, value in found.items()}
        spelt = {axis: str(fields.get(axis.lower())).strip().lower() for axis in axes}
        if all(value in _SPELLINGS for value in spelt.values()):
            reason = str(fields.get("reason") or "").encode(errors="replace").decode()
            rulings.append(Ruling({a: _SPELLINGS[v] for a, v in spelt.items()}, reason or None))
    agree = all(ruling.choices == rulings[0].choices for ruling in rulings)
    return rulings[0] if rulings and agree else None


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False)
    for start in _OBJECT_START.finditer(text):
        try:
            yield decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue
