"""Which pairs each rater gets: a seeded draw, spread over dialogues, pairs and variants."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from emo_assets.errors import InputError
from emo_assets.people.votes import ATTENTION_CHECKS, Ballot, attention_check, ballots
from emo_assets.pipeline.grid import Grid

DEFAULT_PAIRS = 50
_MOST_CHECKS = 3
_UNITS_FOR_AGREEMENT = 10


@dataclass(frozen=True)
class Wishes:
    modality: str | None = None
    pairs: int | None = None
    # The share of a rater's pairs that every rater sees.
    overlap: float | None = None


class Draw:
    """A rater's pairs depend only on the raters before, so more raters can follow at any time.

    Nobody sees a dialogue twice: the reply that stays the same would give `human` away.
    """

    def __init__(self, grid: Grid, wishes: Wishes) -> None:
        self.grid = grid
        choices = [wishes.modality] if wishes.modality else ["audio", "text"]
        if not (found := next(filter(None, (ballots(grid, each) for each in choices)), None)):
            raise InputError(
                f"{grid.study.file}: no pair of replies to rate yet. Run `emo run` first."
            )
        self.modality = found[0].modality
        self.by_key = {ballot.key: ballot for ballot in found}
        rubric = grid.study.rubric_axes()
        self.axes = {
            name: words for name in rubric if (words := getattr(rubric[name], self.modality))
        }
        self.n_dialogues = len({ballot.dialogue.id for ballot in found})
        wanted = wishes.pairs or DEFAULT_PAIRS
        can_check = any(ATTENTION_CHECKS[self.modality] in rubric[a].detects for a in self.axes)
        most_checks = min(_MOST_CHECKS, wanted // 3, self.n_dialogues // 4)
        self.n_checks = most_checks if can_check else 0
        self.n_pairs = min(wanted, self.n_dialogues - self.n_checks)
        usual = max(self.n_pairs // 4, min(_UNITS_FOR_AGREEMENT, self.n_pairs // 2))
        self.n_shared = usual if wishes.overlap is None else round(wishes.overlap * self.n_pairs)

        self._random = random.Random(grid.study.seed)
        self._strata: dict[object, list[Ballot]] = defaultdict(list)
        for ballot in sorted(
            found, key=lambda ballot: (ballot.dialogue.id, ballot.variant, sorted(ballot.pair))
        ):
            self._strata[ballot.pair, ballot.variant].append(ballot)
        self._uses: Counter[object] = Counter()
        self._shared = self._extended([], self.n_shared)
        self._seats: list[list[Ballot]] = []

    def seat(self, number: int) -> list[Ballot]:
        """For the rater of this number, from 0, in the order of showing."""
        while len(self._seats) <= number:
            own = self._extended(self._shared, self.n_pairs)
            own += self._checks({ballot.dialogue.id for ballot in own})
            self._random.shuffle(own)
            self._seats.append(own)
        return self._seats[number]

    def _extended(self, given: list[Ballot], size: int) -> list[Ballot]:
        drawn = list(given)
        while len(drawn) < size:
            ballot = self._next({ballot.dialogue.id for ballot in drawn})
            place = ballot.pair, ballot.dialogue.id
            self._uses.update([*place, place, (ballot.pair, ballot.variant), ballot.key])
            drawn.append(ballot)
        return drawn

    def _next(self, seen: Collection[str]) -> Ballot:
        """Of the pair and variant that have had the fewest, on the dialogue that has."""
        uses, chance = self._uses, self._random.random
        strata = sorted(
            self._strata.items(),
            key=lambda entry: (uses[entry[1][0].pair], uses[entry[0]], chance()),
        )
        unseen = ([b for b in stratum if b.dialogue.id not in seen] for _, stratum in strata)
        return min(
            next(filter(None, unseen)),
            key=lambda b: (uses[b.pair, b.dialogue.id], uses[b.key], uses[b.dialogue.id], chance()),
        )

    def _checks(self, seen: Collection[str]) -> Iterator[Ballot]:
        others = [ballot for stratum in self._strata.values() for ballot in stratum]
        self._random.shuffle(others)
        by_dialogue = {b.dialogue.id: b for b in others if b.dialogue.id not in seen}
        chosen = list(by_dialogue.values())[: self.n_checks]
        return filter(None, (attention_check(self.grid, ballot) for ballot in chosen))

    def describe(self, wishes: Wishes) -> Iterator[str]:
        yield (
            f"Each rater gets {self.n_pairs} pairs on {self.modality}, {self.n_shared} of them the "
            f"same for all, and {self.n_checks} unmarked attention checks."
        )
        if self.n_pairs < (wishes.pairs or 0):
            yield f"That is all that {self.n_dialogues} dialogues allow, as nobody sees one twice."
        if self.n_shared < _UNITS_FOR_AGREEMENT:
            yield f"To measure their agreement, raters need {_UNITS_FOR_AGREEMENT} pairs in common."
