"""People's votes: what there is to rate, and the votes as verdicts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from emo_assets.calls.state import OK, Blocked
from emo_assets.records import Sample, digest, transcript
from emo_assets.run.grid import Grid
from emo_assets.stages.comparisons import Sides
from emo_assets.stages.rulings import Verdict
from emo_assets.stages.verdicts import Verdicts
from emo_assets.study.schema import PEOPLE


@dataclass(frozen=True)
class Ballot:
    modality: str
    sample: Sample
    variant: str
    sides: Sides

    @cached_property
    def key(self) -> str:
        """It covers all that the rater saw, so a vote on a reply that was redone stops counting."""
        shown = sorted((s.model, s.audio.sha256 if s.audio else s.text) for s in self.sides)
        context = self.sample.situation, transcript(self.sample.turns_for("respond"))
        return digest(self.modality, self.sample.id, self.variant, context, shown)

    def as_shown_to(self, rater: str) -> Sides:
        return self.sides if int(digest(rater, self.key), 16) % 2 else self.sides[::-1]


def ballots(grid: Grid, modality: str) -> list[Ballot]:
    """The pairs that the judges of this modality compare; without such a judge, every pair."""
    study = grid.study
    judges = [judge for judge in study.active_judges.values() if judge.modality == modality]
    pairs = dict.fromkeys(pair for judge in judges for pair in study.pairs(judge))
    found = (
        _ballot(grid, modality, sample, variant, pair)
        for sample in grid.samples.values()
        for variant in study.variants
        for pair in pairs or combinations(study.candidates(modality), 2)
    )
    return list(filter(None, found)) if "respond" in study.tasks else []


def cast(grid: Grid, ballot: Ballot, rater: str, choices: Mapping[str, str]) -> None:
    grid.store.add(
        "vote",
        rater=rater,
        key=ballot.key,
        modality=ballot.modality,
        sample_id=ballot.sample.id,
        variant=ballot.variant,
        models=[side.model for side in ballot.as_shown_to(rater)],
        choices=dict(choices),
    )


def vote_verdicts(grid: Grid) -> Iterator[Verdict]:
    study = grid.study
    for vote in list(grid.store.votes.values()) if "respond" in study.tasks else []:
        modality, variant, choices = vote["modality"], vote["variant"], vote["choices"]
        sample = grid.samples.get(vote["sample_id"])
        still_compete = set(vote["models"]) <= set(study.candidates(modality))
        if not sample or not still_compete or variant not in study.variants:
            continue
        ballot = _ballot(grid, modality, sample, variant, vote["models"])
        if ballot and ballot.key == vote["key"]:
            about = PEOPLE[modality], modality, sample, variant, *ballot.sides
            yield Verdict(*about, tuple(choices), OK, choices, rater=vote["rater"])


def _ballot(
    grid: Grid, modality: str, sample: Sample, variant: str, pair: tuple[str, str]
) -> Ballot | None:
    try:
        sides = grid.stage(Verdicts).comparisons.replies(pair, sample, variant, modality)
    except Blocked:
        return None
    return Ballot(modality, sample, variant, sides)
