"""What a study wants of a model, a judge or a voice. Each kind makes its own request of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from emo_assets.records import Part, Request

PLACEHOLDER = re.compile(r"\{([a-z][a-z_0-9]*)\}")
SCORES = ("1", "2", "3", "4", "5")
_pieces_of = lru_cache(256)(PLACEHOLDER.split)


def fill(template: str, values: Mapping[str, Part]) -> tuple[Part, ...]:
    """Fill a template in one pass, so that braces inside a value stay text."""
    parts: list[Part] = []
    for index, piece in enumerate(_pieces_of(template)):
        part = values[piece] if index % 2 else piece
        if isinstance(part, str) and parts and isinstance(parts[-1], str):
            parts[-1] += part
        else:
            parts.append(part)
    return tuple(part for part in parts if not isinstance(part, str) or part.strip())


@dataclass(frozen=True)
class Question:
    """A dialogue to classify or to answer."""

    task: str
    template: str
    # For the template. `dialogue` is the stimulus.
    values: Mapping[str, Part]
    # Each with its description.
    categories: Mapping[str, str]
    want_audio: bool
    options: Mapping[str, Any]
    # In the study's language: a request for a spoken reply, and a talk about nothing.
    ask_for_speech: str
    small_talk: str

    @cached_property
    def as_written(self) -> Request:
        """Models that are asked alike share it, and it is hashed once."""
        return Request(self.task, fill(self.template, self.values), self.want_audio, self.options)


@dataclass(frozen=True)
class Match:
    """Two replies to compare."""

    template: str
    values: Mapping[str, Part]
    axes: list[str]
    options: Mapping[str, Any]
    # The dialogue's words alone.
    said: str
    # The dialogue, and a talk about nothing, each up to where a reply would begin.
    openings: tuple[str, str]

    @property
    def replies(self) -> tuple[Part, Part]:
        return self.values["reply_1"], self.values["reply_2"]


@dataclass(frozen=True)
class Assessment:
    """One reply to score."""

    template: str
    values: Mapping[str, Part]
    axes: list[str]
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Line:
    """A text to speak. A voice takes only what it can use, so no other edit costs a call."""

    text: str
    # Counts the dialogue's speakers from 0.
    speaker: int
    instruction: str
    pitch: float
    rate: float
    language: str
    # As Whisper and some voices take the language.
    language_options: Mapping[str, str]
    # The language's own voices for this kind.
    usual_voices: Sequence[str]

    def voice_among(self, names: Sequence[str] | None) -> dict[str, Any]:
        return {"voice": names[self.speaker % len(names)]} if names else {}


def verdict_function(options: Mapping[str, Any]) -> dict[str, Any]:
    """What a judge is to call, from its request's options."""
    # Scores are strings too, since Gemini takes no other enum.
    choice = {"type": "string", "enum": list(options.get("choices", ("1", "2", "tie")))}
    properties = {"reason": {"type": "string"}, **dict.fromkeys(options["axes"], choice)}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": "record_verdict", "description": "Record the verdict.", "parameters": schema}
