"""What is known of one planned piece of work, and which calls it still needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from emo_assets.records import Media, Part, Request, Sample, Usage, digest
from emo_assets.study.engines import Engine


@dataclass(frozen=True)
class Call:
    # The place in study.toml that it is made for, such as `models.alpha`.
    owner: str
    engine: Engine
    request: Request
    attempt: int = 0
    # All of a step's calls of one stage are made before any of the next, so that each
    # model is loaded once.
    stage: int = 0

    @cached_property
    def key(self) -> str:
        return digest(self.engine.identity, self.request.fingerprint)


@dataclass(frozen=True)
class Answer:
    """A stored reply, decoded. `problem` makes all of it unusable; `audio_problem`, its speech."""

    text: str = ""
    audio: Media | None = None
    truncated: bool = False
    usage: Usage = field(default_factory=Usage)
    problem: str | None = None
    audio_problem: str | None = None


@dataclass(frozen=True)
class State:
    status: str = "ok"
    cause: str | None = None
    detail: str | None = None
    needs: tuple[Call, ...] = ()
    # What `--retry-failed` would ask again.
    retry: Call | None = None

    @property
    def settled(self) -> bool:
        """Whether a rerun would leave it as it is."""
        return self.status != "pending" and not self.needs


OK = State()
WAITING = State("pending")
UNSUPPORTED = State("unsupported")


class Blocked(Exception):
    """Raised by one link of a chain of calls, with the state that this leaves the cell in."""

    def __init__(self, state: State) -> None:
        self.state = state


@dataclass(frozen=True)
class Artifact:
    sample: Sample
    task: str
    variant: str
    path: Path
    state: State
    # There as soon as the store has it, even while its file is missing.
    content: Part | None = None
    source: str = "rendered"
    missing_glyphs: str = ""


@dataclass(frozen=True)
class Output:
    model: str
    task: str
    sample: Sample
    variant: str
    state: State
    text: str | None = None
    label: str | None = None
    audio: Media | None = None
    truncated: bool = False
    heard: str | None = None


@dataclass(frozen=True)
class Side:
    """One reply as it stands before a judge."""

    model: str
    text: str | None = None
    audio: Media | None = None


@dataclass(frozen=True)
class Verdict:
    """One order of one pair, on every axis."""

    judge: str
    modality: str
    sample: Sample
    variant: str
    first: Side
    second: Side
    axes: tuple[str, ...]
    state: State
    choices: dict[str, str] = field(default_factory=dict)
    reason: str | None = None
    raw: str | None = None
    control: str | None = None
    expected: str | None = None
    rater: str | None = None
    # In the rubric, but beyond this judge: naturalness, for one that reads transcripts.
    unanswerable_axes: tuple[str, ...] = ()


@dataclass(frozen=True)
class SpeechCheck:
    """One stimulus or spoken reply, measured against its text."""

    speaker: str
    task: str
    sample: Sample
    variant: str
    state: State
    audio: Media | None = None
    heard: str | None = None
    measures: dict[str, float | bool | None] = field(default_factory=dict)


Cell = Artifact | Output | Verdict | SpeechCheck


def version_of(cells: Sequence[Cell]) -> str:
    """Changes when the cells' results do, and not when the study folder moves."""
    return digest([(cell.state.status, cell.state.cause, _facts(cell)) for cell in cells])


def _facts(cell: Cell) -> Sequence[object]:
    def content(part: Part | None) -> str | None:
        return part.sha256 if isinstance(part, Media) else part

    match cell:
        case Artifact():
            return cell.variant, cell.source, content(cell.content)
        case Output():
            return cell.text, cell.label, content(cell.audio), cell.truncated
        case Verdict():
            sides = [(s.model, s.text, content(s.audio)) for s in (cell.first, cell.second)]
            return cell.judge, cell.control, sides, cell.choices, cell.raw
    return cell.speaker, cell.heard, cell.measures
