"""People's votes: what there is to rate, and the votes as verdicts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from emo_assets.calls.state import OK, Blocked
from emo_assets.records import Sample, digest, transcript
from emo_assets.run.grid import Grid
from emo_assets.stages.comparisons import Side, Sides
from emo_assets.stages.rulings import Verdict
from emo_assets.stages.verdicts import Verdicts
from emo_assets.study.schema import PEOPLE

# What the store keeps of a ballot as one rater saw it. A vote is this, with its choices.
Entry = Mapping[str, Any]
ATTENTION_CHECKS = {"text": "mismatch", "audio": "degraded"}


@dataclass(frozen=True)
class Ballot:
    modality: str
    sample: Sample
    variant: str
    sides: Sides
    # For an attention check, whose first side is the sound one.
    control: str | None = None

    @cached_property
    def key(self) -> str:
        """It covers all that the rater saw, so a vote on a reply that was redone stops counting."""
        shown = sorted((s.model, s.audio.sha256 if s.audio else s.text) for s in self.sides)
        context = self.sample.situation, transcript(self.sample.turns_for("respond"))
        return digest(self.modality, self.sample.id, self.variant, context, shown)

    @cached_property
    def pair(self) -> frozenset[str]:
        return frozenset(side.model for side in self.sides)

    def as_shown_to(self, viewer: str) -> Sides:
        return self.sides if int(digest(viewer, self.key), 16) % 2 else self.sides[::-1]

    def entry(self, viewer: str) -> Entry:
        shown = self.as_shown_to(viewer)
        entry = {"key": self.key, "modality": self.modality, "sample_id": self.sample.id}
        check = {"control": self.control, "expected": "1" if shown == self.sides else "2"}
        models = [side.model for side in shown]
        return {
            **entry,
            "variant": self.variant,
            "models": models,
            **(check if self.control else {}),
        }


def ballots(grid: Grid, modality: str) -> list[Ballot]:
    """The pairs that the judges of this modality compare; without such a judge, every pair."""
    study = grid.study
    judges = [judge for judge in study.active_judges.values() if judge.modality == modality]
    compared = {
        (frozenset(pair), variant): pair
        for judge in judges
        for pair in study.pairs(judge)
        for variant in judge.variants or study.variants
    } or {
        (frozenset(pair), variant): pair
        for pair in combinations(study.candidates(modality), 2)
        for variant in study.variants
    }
    found = (
        _ballot(grid, modality, sample, variant, pair)
        for sample in grid.samples.values()
        for (_, variant), pair in compared.items()
    )
    return list(filter(None, found)) if "respond" in study.tasks else []


def attention_check(grid: Grid, like: Ballot) -> Ballot | None:
    """On the same dialogue, two replies of which anyone who attends knows the better."""
    comparisons, kind = grid.stage(Verdicts).comparisons, ATTENTION_CHECKS[like.modality]
    sides = comparisons.known_answer(kind, like.sample, like.variant, like.sides)
    return sides and Ballot(like.modality, like.sample, like.variant, sides, kind)


def counted_sides(grid: Grid, entry: Entry) -> Sides | None:
    """In the order shown; or None, if what the rater saw is no longer part of the study."""
    study, modality, variant = grid.study, entry["modality"], entry["variant"]
    if "respond" not in study.tasks or not (sample := grid.samples.get(entry["sample_id"])):
        return None
    if entry.get("control"):
        # It tells of the rater, whatever became of the replies.
        return Side(entry["models"][0]), Side(entry["models"][1])
    if variant not in study.variants or not set(entry["models"]) <= set(study.candidates(modality)):
        return None
    ballot = _ballot(grid, modality, sample, variant, entry["models"])
    return ballot.sides if ballot and ballot.key == entry["key"] else None


def vote_verdicts(grid: Grid) -> Iterator[Verdict]:
    for vote in list(grid.store.votes.values()):
        if sides := counted_sides(grid, vote):
            modality, choices = vote["modality"], vote["choices"]
            about = PEOPLE[modality], modality, grid.samples[vote["sample_id"]], vote["variant"]
            who: dict[str, Any] = {
                name: vote.get(name) for name in ("rater", "control", "expected")
            }
            yield Verdict(*about, *sides, tuple(choices), OK, choices, **who)


def _ballot(
    grid: Grid, modality: str, sample: Sample, variant: str, pair: tuple[str, str]
) -> Ballot | None:
    with suppress(Blocked):
        sides = grid.stage(Verdicts).comparisons.replies(pair, sample, variant, modality)
        return Ballot(modality, sample, variant, sides)
    return None
