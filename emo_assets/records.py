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
# As `reply_at`: a single utterance, which models answer and the pool does not.
UNANSWERED = 1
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
    # Of one that lies inside a parquet file. Its path is then only a name.
    data: bytes | None = field(default=None, compare=False, repr=False)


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
    # Where the label is of the last turn alone: the id of the dialogue that this is a part of.
    utterance_of: str | None = None
    # The turn that `respond` asks for. None if no turn answers another speaker.
    reply_at: int | None = -1
    # The same dialogue in other languages, by their codes.
    translations: tuple[tuple[str, "Dialogue"], ...] = ()
    # Whether its text or labels are other than the file spells them.
    is_mended: bool = field(default=False, compare=False, repr=False)

    @property
    def gold_labels(self) -> tuple[str, ...]:
        return self.category, *self.other_labels

    @property
    def recordings(self) -> list[Recording]:
        return [audio for audio in (self.audio, *(turn.audio for turn in self.turns)) if audio]

    @property
    def recording_file(self) -> str | None:
        return self.recordings[0].path.name if self.recordings else None

    def turns_for(self, task: str) -> tuple[Turn, ...]:
        """What a model is shown: `respond` withholds the turn that it is to write."""
        if task != "respond":
            return self.turns
        return () if self.reply_at is None else self.turns[: self.reply_at]

    def takes(self, task: str) -> bool:
        return task != "respond" or self.reply_at is not None

    @property
    def reply_turn(self) -> Turn:
        if self.reply_at is None or self.reply_at == UNANSWERED:
            return Turn("B", "")
        return self.turns[self.reply_at]

    @property
    def reply(self) -> str:
        return self.reply_turn.text

    @property
    def classify_prompt(self) -> str:
        """The name of the language's prompt that asks for its label."""
        if len(self.turns) == 1:
            return "classify_utterance"
        return "classify_last_turn" if self.utterance_of else "classify"

    def speaker_for(self, task: str) -> str:
        """Whose feeling is asked for, or answered."""
        is_last = task == "respond" or self.utterance_of
        return self.turns_for(task)[-1 if is_last else 0].speaker

    def column(self, name: str) -> str | None:
        """Its value in a column of the pool. `speaker` and `text` are of the labelled speaker."""
        turn = self.turns[-1 if self.utterance_of else 0]
        own = {"id": self.utterance_of or self.id, "category": self.category}
        own |= {"situation": self.situation, "speaker": turn.speaker, "text": turn.text}
        return (own | dict(self.attributes)).get(name)

    def in_language(self, code: str) -> "Dialogue":
        return dict(self.translations).get(code, self)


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
    # Of a stream: from when its input began to be sent.
    first_audio_seconds: float | None = None
