"""People's votes: what there is to rate, and the votes as verdicts."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, permutations
from typing import Any, NamedTuple

from emo_assets.calls.state import OK, Blocked
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.comparisons import Side, Sides
from emo_assets.pipeline.judge.rulings import Verdict
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.records import Dialogue, Media, digest, transcript
from emo_assets.study.entries import PEOPLE

# What the store keeps of a ballot as one rater saw it. A vote is this, with its choices.
Showing = Mapping[str, Any]
ATTENTION_CHECKS = {"text": "mismatch", "audio": "degraded"}


@dataclass(frozen=True)
class Ballot:
    modality: str
    dialogue: Dialogue
    variant: str
    sides: Sides
    # For an attention check, whose first side is the sound one.
    control: str | None = None
    # Whether its speech is played at matched loudness.
    is_matched: bool = False

    @cached_property
    def key(self) -> str:
        return self.key_under([side.model for side in self.sides])

    def key_under(self, names: Sequence[str]) -> str:
        """It covers all that the rater saw, so a vote on a reply that was redone stops counting."""
        replies = (side.audio.sha256 if side.audio else side.text for side in self.sides)
        shown = sorted(zip(names, replies, strict=True))
        context = self.dialogue.situation, transcript(self.dialogue.turns_for("respond"))
        levels = ["matched"] if self.is_matched else []
        return digest(self.modality, self.dialogue.id, self.variant, context, shown, *levels)

    def played(self, grid: Grid, speech: Media) -> Media:
        return grid.answers.derived.at_matched_loudness(speech) if self.is_matched else speech

    @cached_property
    def pair(self) -> frozenset[str]:
        return frozenset(side.model for side in self.sides)

    def as_shown_to(self, viewer: str) -> Sides:
        return self.sides if int(digest(viewer, self.key), 16) % 2 else self.sides[::-1]

    def entry(self, viewer: str) -> Showing:
        shown = self.as_shown_to(viewer)
        entry = {"key": self.key, "modality": self.modality, "sample_id": self.dialogue.id}
        check = {"control": self.control, "expected": "1" if shown == self.sides else "2"}
        models = [side.model for side in shown]
        return {
            **entry,
            "variant": self.variant,
            "models": models,
            **(check if self.control else {}),
            **({"is_matched": True} if self.is_matched else {}),
        }


def ballots(grid: Grid, modality: str) -> list[Ballot]:
    """The pairs that the judges of this modality compare; without such a judge, every pair."""
    study = grid.study
    judges = [judge for judge in study.active_judges.values() if judge.modality == modality]
    compared = {
        (frozenset(pair), variant): pair
        for judge in judges
        for pair in study.pairs(judge)
        for variant in study.judged_variants(judge)
    } or {
        (frozenset(pair), variant): pair
        for pair in combinations(study.candidates(modality), 2)
        for variant in study.compared_variants
    }
    found = (
        _ballot(grid, modality, dialogue, variant, pair)
        for dialogue in grid.dialogues.values()
        for (_, variant), pair in compared.items()
    )
    return list(filter(None, found)) if "respond" in study.tasks else []


def attention_check(grid: Grid, like: Ballot) -> Ballot | None:
    """On the same dialogue, two replies of which anyone who attends knows the better."""
    comparisons, kind = grid.stage(Verdicts).comparisons, ATTENTION_CHECKS[like.modality]
    sides = comparisons.known_answer(kind, like.dialogue, like.variant, like.sides)
    return sides and replace(like, sides=sides, control=kind)


class Vote(NamedTuple):
    """A stored vote on replies that are still part of the study."""

    record: Showing
    # Of its ballot today, whatever the models were called when it was cast.
    key: str
    # In the order shown.
    sides: Sides

    def choices_as_in(self, entry: Showing) -> dict[str, str]:
        """For the order of `entry`, which is on the same replies and has today's names."""
        if self.record.get("control"):
            is_same_order = self.record["expected"] == entry["expected"]
        else:
            is_same_order = self.sides[0].model == entry["models"][0]
        other = {} if is_same_order else {"1": "2", "2": "1"}
        return {axis: other.get(choice, choice) for axis, choice in self.record["choices"].items()}


def counted(grid: Grid, record: Showing) -> Vote | None:
    """None if what the rater saw is no longer part of the study."""
    study, modality, variant = grid.study, record["modality"], record["variant"]
    if "respond" not in study.tasks or not (dialogue := grid.dialogues.get(record["sample_id"])):
        return None
    first, second = record["models"]
    if record.get("control"):
        # It tells of the rater, whatever became of the replies.
        return Vote(record, record["key"], (Side(first), Side(second)))
    pairs = list(permutations(study.candidates(modality), 2)) if variant in study.variants else []
    # A model may have been renamed, so each pair's replies are tried under the names of that day.
    for pair in sorted(pairs, key=lambda pair: (pair[0] != first) + (pair[1] != second)):
        ballot = _ballot(grid, modality, dialogue, variant, pair)
        if ballot and ballot.key_under([first, second]) == record["key"]:
            return Vote(record, ballot.key, ballot.sides)
    return None


def standing_votes(grid: Grid, rater: str | None = None) -> dict[tuple[str, str], Vote]:
    """By rater and ballot, the latest. One without choices has withdrawn those before it."""
    latest = {}
    for record in sorted(grid.store.votes.values(), key=lambda record: record["at"]):
        if rater in (None, record["rater"]) and (vote := counted(grid, record)):
            latest[record["rater"], vote.key] = vote
    return {place: vote for place, vote in latest.items() if vote.record["choices"]}


def store_vote(grid: Grid, fields: Showing, replaced: Vote | None) -> None:
    """It stands in place of `replaced`, even if the clock has been set back since."""
    at = max(time.time(), replaced.record["at"] + 1e-6 if replaced else 0)
    grid.store.add("vote", **{**fields, "at": at})


def vote_verdicts(grid: Grid) -> Iterator[Verdict]:
    for record, _, sides in standing_votes(grid).values():
        modality, choices = record["modality"], record["choices"]
        about = PEOPLE[modality], modality, grid.dialogues[record["sample_id"]], record["variant"]
        who: dict[str, Any] = {name: record.get(name) for name in ("rater", "control", "expected")}
        yield Verdict(*about, *sides, tuple(choices), OK, choices, **who)


def _ballot(
    grid: Grid, modality: str, dialogue: Dialogue, variant: str, pair: tuple[str, str]
) -> Ballot | None:
    # The page and its criteria are in the study's own language.
    if grid.study.in_language_of(variant) is not grid.study:
        return None
    with suppress(Blocked):
        sides = grid.stage(Verdicts).comparisons.replies(pair, dialogue, variant, modality)
        is_matched = modality == "audio" and grid.study.match_loudness
        return Ballot(modality, dialogue, variant, sides, is_matched=is_matched)
    return None
