"""The values that pass between layers: dialogues, media, requests and replies."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

HUMAN = "human"
UNPARSED = "unparsed"
# After the name of a judge that hears both texts in one voice.
COMMON_VOICE = "+common-voice"
# Far beyond any real reply, and well within what a row of a table may hold.
MAX_REPLY_CHARACTERS = 250_000
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(*values: Any) -> str:
    """A stable hash of JSON values. Stored calls are found by it, so it must never change."""
    return hashlib.sha256(_CANONICAL.encode(values).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Recording:
    """A sound file that a pool names."""

    path: Path
    # The file and the row that name it.
    place: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Turn:
    speaker: str
    # Empty for a recording that has no transcript.
    text: str
    audio: Recording | None = None


@dataclass(frozen=True)
class Dialogue:
    id: str
    category: str
    situation: str
    turns: tuple[Turn, ...]
    # Of all its turns together.
    audio: Recording | None = None
    # The pool's further columns, as names and values.
    attributes: tuple[tuple[str, str], ...] = ()
    # Labels that are as right as `category`, which alone sets its tone and its place in a draw.
    other_labels: tuple[str, ...] = ()

    @property
    def gold_labels(self) -> tuple[str, ...]:
        return self.category, *self.other_labels

    @property
    def recordings(self) -> list[Recording]:
        return [audio for audio in (self.audio, *(turn.audio for turn in self.turns)) if audio]

    def turns_for(self, task: str) -> tuple[Turn, ...]:
        """What a model is shown: `respond` withholds the turn that it is to write."""
        return self.turns[:-1] if task == "respond" else self.turns

    @property
    def reply(self) -> str:
        return self.turns[-1].text


def transcript(turns: tuple[Turn, ...]) -> str:
    return "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns)


@dataclass(frozen=True)
class Media:
    """A picture or a clip. A call depends on its bytes, never on its path.

    In a request it is always a PNG or a WAV file.
    """

    kind: Literal["image", "audio"]
    sha256: str
    path: Path
    seconds: float | None = None


Part = str | Media


@dataclass(frozen=True)
class Request:
    """One question for a provider."""

    task: str
    parts: tuple[Part, ...]
    want_audio: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if isinstance(part, Media)]

    @cached_property
    def fingerprint(self) -> str:
        parts = [p if isinstance(p, str) else [p.kind, p.sha256] for p in self.parts]
        return digest(self.task, parts, self.want_audio, dict(self.options))


@dataclass(frozen=True)
class Usage:
    """Tokens of one call. The text counts exclude the audio ones. All zero means unreported."""

    text_in: int = 0
    text_out: int = 0
    audio_in: int = 0
    audio_out: int = 0

    @property
    def is_reported(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True)
class Reply:
    """What a provider answered. `audio` is a whole sound file, such as a WAV."""

    text: str = ""
    audio: bytes | None = None
    truncated: bool = False
    refused: bool = False
    usage: Usage = Usage()
    reasoning: str = ""


@dataclass(frozen=True)
class Raw:
    """A reply as it arrived, with the name of the decoder that reads it."""

    format: str
    body: bytes
