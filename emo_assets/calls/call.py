"""A request to one engine, and its answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from emo_assets.providers.engine import Engine
from emo_assets.records import Media, Request, Usage, digest

_UNREPORTED = Usage()


class Phase(IntEnum):
    """A step makes all its calls of one phase before any of the next, to load each model once."""

    SPEAK = 0
    TRANSCRIBE = 1
    ASK = 2
    VOICE = 3


# Calls, answers and results are never changed, but frozen ones are slow to make by the million.
@dataclass
class Call:
    # The place in study.toml that it is made for, such as `models.alpha`.
    entry: str
    engine: Engine
    request: Request
    # Counts stored answers: an unusable one is kept, and the call asked again as the next attempt.
    attempt: int = 0
    phase: Phase = Phase.ASK
    # Set once it is due: how its answer will be told to be of no use.
    fault: "Fault | None" = field(default=None, compare=False)

    @cached_property
    def key(self) -> str:
        return digest(self.engine.identity, self.request.fingerprint)

    def as_attempt(self, attempt: int, fault: "Fault") -> "Call":
        again = Call(self.entry, self.engine, self.request, attempt, self.phase, fault)
        # Most calls come here, and need not be hashed twice.
        again.key = self.key
        return again


@dataclass(slots=True)
class Answer:
    """A stored reply, decoded. `problem` makes all of it unusable; `audio_problem`, its speech."""

    text: str = ""
    audio: Media | None = None
    truncated: bool = False
    usage: Usage = _UNREPORTED
    problem: str | None = None
    audio_problem: str | None = None
    reasoning: str = ""
    # Its row in the table `calls`.
    call_key: str | None = None
    # For a raw reply too large for the journal: that reply, without its sound.
    raw_excerpt: str | None = None


# Why an answer will not do, or None when it will.
Fault = Callable[[Answer], str | None]


def call_key_of(key: str, attempt: int) -> str:
    return f"{key}-{attempt}" if attempt else key


def attempt_of(call_key: str) -> tuple[str, int]:
    key, _, attempt = call_key.partition("-")
    return key, int(attempt) if attempt.isdecimal() else 0
