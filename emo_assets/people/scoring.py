"""The draw of replies to score one at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from emo_assets.people.ballots import Ballot, ScoreBallot, score_ballots
from emo_assets.people.draw import ATTENTION_CHECKS, DEFAULT_ITEMS, MOST_CHECKS, Draw, Wishes
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.comparisons import Side
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.providers.asking import SCORES
from emo_assets.study.wording import as_scored

# A dialogue's id, and a variant.
Place = tuple[str, str]


class ScoreDraw(Draw):
    """A rater gets every model's reply to a dialogue, so that strictness cancels between models.

    They are all of one variant, so no reply comes twice.
    """

    TASK = "score"
    CHOICES = SCORES

    def __init__(self, grid: Grid, wishes: Wishes) -> None:
        super().__init__(grid, wishes)
        self._size = max(map(len, self._blocks.values()))
        wanted = max(1, (self.wishes.pairs or DEFAULT_ITEMS) // self._size)
        self._n_dialogues = min(wanted, len({sample_id for sample_id, _ in self._blocks}))
        self._n_checks = min(MOST_CHECKS, self._n_dialogues) * self._can_check
        overlap = 0.25 if self.wishes.overlap is None else self.wishes.overlap
        self._uses: Counter[object] = Counter()
        self._shared = self._extended([], round(overlap * self._n_dialogues))

    @property
    def axes(self) -> dict[str, str]:
        return {name: as_scored(wording) for name, wording in super().axes.items()}

    def asked(self) -> dict[str, Any]:
        return super().asked() | {"anchors": {name: a.anchored for name, a in self.rubric.items()}}

    def _ballots(self) -> list[ScoreBallot]:
        self._blocks: dict[Place, list[ScoreBallot]] = {}
        for sample_id, dialogue in sorted(self.grid.dialogues.items()):
            for variant in self._wanted(self.grid.study.compared_variants):
                if block := score_ballots(self.grid, self.modality, dialogue, variant):
                    self._blocks[sample_id, variant] = block
        # Where no model has answered, only the dataset's reply is there.
        most = max(map(len, self._blocks.values()), default=0)
        self._blocks = {at: own for at, own in self._blocks.items() if len(own) >= min(2, most)}
        return [ballot for block in self._blocks.values() for ballot in block]

    def _extended(self, given: list[Place], size: int) -> list[Place]:
        """By the variants and the dialogues that have had the fewest."""
        drawn, uses, chance = list(given), self._uses, self._random.random
        while len(drawn) < size:
            seen = {sample_id for sample_id, _ in drawn}
            unseen = (place for place in self._blocks if place[0] not in seen)
            place = min(unseen, key=lambda at: (uses[at[1:]], uses[at[0]], uses[at], chance()))
            uses.update([place[1:], place[0], place])
            drawn.append(place)
        return drawn

    def _next_seat(self) -> list[Ballot]:
        places = self._extended(self._shared, self._n_dialogues)
        own = [ballot for place in places for ballot in self._blocks[place]]
        return [*own, *self._checks([self._blocks[at][0] for at in places[: self._n_checks]])]

    def _checks(self, chosen: list[ScoreBallot]) -> Iterator[ScoreBallot]:
        """A reply that anyone who attends scores low."""
        kind = ATTENTION_CHECKS[self.modality]
        for like, foreign in zip(
            chosen, self._off_topic([b.dialogue for b in chosen]), strict=True
        ):
            if self.modality == "audio":
                worse = self.grid.stage(Verdicts).comparisons.degraded(like.sides[0], like.variant)
                yield replace(like, sides=(worse,), control=kind)
            elif foreign:
                yield replace(like, sides=(Side("stranger", foreign),), control=kind)

    def describe(self) -> Iterator[str]:
        yield (
            f"Each rater scores up to {self._n_dialogues * self._size} replies on {self.modality}, "
            f"to {self._n_dialogues} dialogues, and gets {self._n_checks} unmarked "
            "attention checks."
        )
