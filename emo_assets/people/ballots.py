"""What a rater can be shown: two replies to compare, one to score, or a stimulus to label."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from emo_assets.calls.state import Blocked
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.comparisons import Side, Sides, as_judged
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.stage import content_of
from emo_assets.providers.asking import SCORES
from emo_assets.records import Dialogue, Media, Part, digest, transcript

# What the store keeps of a ballot as one rater saw it. A vote is this, with its choices.
Showing = Mapping[str, Any]
VERDICTS = ("1", "2", "tie")
# The one axis of a label.
LABEL = "label"
# By the form of the prompt that a model gets in its place.
QUESTIONS = {
    "classify": "What does the person who spoke first feel?",
    "classify_utterance": "What does the speaker feel?",
    "classify_last_turn": "What does the person who spoke last feel?",
    "classify_tone": "How does the person who spoke first sound? Go by the voice, not the words.",
    "classify_tone_utterance": "How does the speaker sound? Go by the voice, not the words.",
    "classify_tone_last_turn": "How does the last speaker sound? Go by the voice, not the words.",
    "words": "Which of these lines is in it?",
}


@dataclass(frozen=True)
class Ballot(ABC):
    modality: str
    dialogue: Dialogue
    variant: str
    _: KW_ONLY
    # The kind of attention check that it is.
    control: str | None = None
    # Whether its speech is played at matched loudness.
    is_matched: bool = False

    @cached_property
    @abstractmethod
    def key(self) -> str:
        """It covers all that the rater saw, so a vote on what was redone stops counting."""

    @abstractmethod
    def parts(self, viewer: str) -> Sequence[Part]:
        """What is to be rated. A listener gets no text, just as an audio judge gets none."""

    @property
    def context(self) -> dict[str, Any]:
        """The rest of its page."""
        dialogue = transcript(self.dialogue.turns_for("respond"))
        return {"situation": self.dialogue.situation, "dialogue": dialogue}

    def played(self, grid: Grid, part: Media) -> Media:
        return grid.answers.derived.at_matched_loudness(part) if self.is_matched else part

    def entry(self, viewer: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"key": self.key, "modality": self.modality}
        entry |= {"sample_id": self.dialogue.id, "variant": self.variant}
        entry |= {"control": self.control} if self.control else {}
        return entry | ({"is_matched": True} if self.is_matched else {})


def _part_of(side: Side) -> Part:
    return side.audio or side.text or ""


@dataclass(frozen=True)
class PairBallot(Ballot):
    # In an attention check, the first is the sound one.
    sides: Sides

    @cached_property
    def key(self) -> str:
        return self.key_under([side.model for side in self.sides])

    def key_under(self, names: Sequence[str]) -> str:
        shown = sorted(zip(names, (content_of(_part_of(s)) for s in self.sides), strict=True))
        context, levels = list(self.context.values()), ["matched"] if self.is_matched else []
        return digest(self.modality, self.dialogue.id, self.variant, context, shown, *levels)

    @cached_property
    def pair(self) -> frozenset[str]:
        return frozenset(side.model for side in self.sides)

    def as_shown_to(self, viewer: str) -> Sides:
        return self.sides if int(digest(viewer, self.key), 16) % 2 else self.sides[::-1]

    def parts(self, viewer: str) -> Sequence[Part]:
        return list(map(_part_of, self.as_shown_to(viewer)))

    def entry(self, viewer: str) -> dict[str, Any]:
        shown = self.as_shown_to(viewer)
        check = {"expected": "1" if shown == self.sides else "2"} if self.control else {}
        return super().entry(viewer) | {"models": [side.model for side in shown]} | check


@dataclass(frozen=True)
class ScoreBallot(Ballot):
    # Of every model that gave this very reply.
    sides: tuple[Side, ...]

    @cached_property
    def key(self) -> str:
        reply, place = content_of(_part_of(self.sides[0])), (self.dialogue.id, self.variant)
        return digest("score", self.modality, place, self.context, reply, self.is_matched)

    def parts(self, viewer: str) -> Sequence[Part]:
        return [_part_of(self.sides[0])]

    def entry(self, viewer: str) -> dict[str, Any]:
        return super().entry(viewer) | {"task": "score", "allowed": list(SCORES)}


@dataclass(frozen=True)
class LabelBallot(Ballot):
    stimulus: Part
    situation: str
    question: str
    options: tuple[str, ...]
    # Of an attention check.
    expected: str | None = None

    @cached_property
    def key(self) -> str:
        asked = content_of(self.stimulus), self.situation, self.question, sorted(self.options)
        return digest("label", self.dialogue.id, self.variant, asked)

    def parts(self, viewer: str) -> Sequence[Part]:
        return [self.stimulus]

    @property
    def context(self) -> dict[str, Any]:
        asked = {"axes": [(LABEL, QUESTIONS[self.question])], "choices": self.options}
        return {"situation": self.situation, "dialogue": ""} | asked

    def entry(self, viewer: str) -> dict[str, Any]:
        entry = super().entry(viewer) | {"task": "label", "allowed": list(self.options)}
        return entry | ({"expected": self.expected} if self.control else {})


def _is_rated(grid: Grid, task: str, variant: str) -> bool:
    """The raters read the study's own language."""
    study = grid.study
    return (
        task in study.tasks and variant in study.variants and study.in_language_of(variant) is study
    )


def pair_ballot(
    grid: Grid, modality: str, dialogue: Dialogue, variant: str, pair: Sequence[str]
) -> PairBallot | None:
    with suppress(Blocked):
        if _is_rated(grid, "respond", variant):
            sides = grid.stage(Verdicts).comparisons.replies(pair, dialogue, variant, modality)
            is_matched = modality == "audio" and grid.study.match_loudness
            return PairBallot(modality, dialogue, variant, sides, is_matched=is_matched)
    return None


def score_ballots(grid: Grid, modality: str, dialogue: Dialogue, variant: str) -> list[ScoreBallot]:
    """One for each reply that there is."""
    by_reply: dict[str | None, tuple[Side, ...]] = {}
    for model in grid.study.candidates(modality) if _is_rated(grid, "respond", variant) else []:
        with suppress(Blocked):
            output = grid.stage(Outputs).output(model, "respond", dialogue, variant)
            [side] = as_judged([output], modality)
            reply = content_of(_part_of(side))
            by_reply[reply] = (*by_reply.get(reply, ()), side)
    is_matched = modality == "audio" and grid.study.match_loudness
    return [
        ScoreBallot(modality, dialogue, variant, sides, is_matched=is_matched)
        for sides in by_reply.values()
    ]


def label_ballot(grid: Grid, dialogue: Dialogue, variant: str) -> LabelBallot | None:
    """It gives what a model is given, and asks what a model is asked."""
    study = grid.study
    with suppress(Blocked):
        if _is_rated(grid, "classify", variant):
            stimulus = grid.stage(Artifacts).artifact(dialogue, "classify", variant).to_send()
            own, (_, question) = (
                study.variant(variant),
                study.prompt_form(dialogue, "classify", variant),
            )
            situation = (
                dialogue.situation if own.was_spoken and study.tells_situation(variant) else ""
            )
            options = tuple(grid.options(variant))
            return LabelBallot(
                own.modality, dialogue, variant, stimulus, situation, question, options
            )
    return None
