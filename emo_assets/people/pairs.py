"""The draw of pairs to compare, spread over dialogues, pairs of models and variants."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from emo_assets.people.ballots import VERDICTS, Ballot, PairBallot, pair_ballot
from emo_assets.people.draw import ATTENTION_CHECKS, DEFAULT_ITEMS, MOST_CHECKS, Draw, Wishes
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.comparisons import Side
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.records import HUMAN

_UNITS_FOR_AGREEMENT = 10


class PairDraw(Draw):
    """Nobody sees a dialogue twice: the reply that stays the same would give `human` away."""

    TASK = "compare"
    CHOICES = VERDICTS

    def __init__(self, grid: Grid, wishes: Wishes) -> None:
        super().__init__(grid, wishes)
        self._n_dialogues = len({ballot.dialogue.id for ballot in self._found})
        wanted, overlap = self.wishes.pairs or DEFAULT_ITEMS, self.wishes.overlap
        self._n_checks = min(MOST_CHECKS, wanted // 3, self._n_dialogues // 4) * self._can_check
        self._n_pairs = min(wanted, self._n_dialogues - self._n_checks)
        usual = max(self._n_pairs // 4, min(_UNITS_FOR_AGREEMENT, self._n_pairs // 2))
        self._n_shared = usual if overlap is None else round(overlap * self._n_pairs)
        self._strata: dict[object, list[PairBallot]] = defaultdict(list)
        for ballot in sorted(self._found, key=lambda b: (b.dialogue.id, b.variant, sorted(b.pair))):
            self._strata[ballot.pair, ballot.variant].append(ballot)
        self._uses: Counter[object] = Counter()
        self._shared = self._extended([], self._n_shared)

    def _ballots(self) -> list[PairBallot]:
        """The pairs that the judges of this modality compare; without such a judge, every pair."""
        study, modality = self.grid.study, self.modality
        planned = [
            (study.pairs(judge), study.judged_variants(judge))
            for judge in study.active_judges.values()
            if judge.modality == modality and study.pairs(judge)
        ] or [(list(combinations(study.candidates(modality), 2)), study.compared_variants)]
        compared: dict[tuple[frozenset[str], str], Sequence[str]] = {}
        for pairs, variants in planned:
            for pair in pairs:
                compared |= {(frozenset(pair), variant): pair for variant in self._wanted(variants)}
        found = (
            pair_ballot(self.grid, modality, dialogue, variant, pair)
            for dialogue in self.grid.dialogues.values()
            for (_, variant), pair in compared.items()
        )
        self._found = list(filter(None, found))
        return self._found

    def _next_seat(self) -> list[Ballot]:
        own = self._extended(self._shared, self._n_pairs)
        return [*own, *self._checks({ballot.dialogue.id for ballot in own})]

    def _extended(self, given: list[PairBallot], size: int) -> list[PairBallot]:
        drawn = list(given)
        while len(drawn) < size:
            ballot = self._next({ballot.dialogue.id for ballot in drawn})
            place = ballot.pair, ballot.dialogue.id
            self._uses.update([*place, place, (ballot.pair, ballot.variant), ballot.key])
            drawn.append(ballot)
        return drawn

    def _next(self, seen: Collection[str]) -> PairBallot:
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

    def _checks(self, seen: Collection[str]) -> Iterator[PairBallot]:
        """Two replies of which anyone who attends knows the better."""
        others = [ballot for stratum in self._strata.values() for ballot in stratum]
        self._random.shuffle(others)
        by_dialogue = {b.dialogue.id: b for b in others if b.dialogue.id not in seen}
        chosen, kind = list(by_dialogue.values())[: self._n_checks], ATTENTION_CHECKS[self.modality]
        for like, foreign in zip(
            chosen, self._off_topic([b.dialogue for b in chosen]), strict=True
        ):
            if self.modality == "audio":
                worse = self.grid.stage(Verdicts).comparisons.degraded(like.sides[0], like.variant)
                yield replace(like, sides=(like.sides[0], worse), control=kind)
            elif foreign and like.dialogue.reply:
                sides = Side(HUMAN, like.dialogue.reply), Side("stranger", foreign)
                yield replace(like, sides=sides, control=kind)

    def describe(self) -> Iterator[str]:
        yield (
            f"Each rater gets {self._n_pairs} pairs on {self.modality}, {self._n_shared} of them "
            f"the same for all, and {self._n_checks} unmarked attention checks."
        )
        if self._n_pairs < (self.wishes.pairs or 0):
            yield f"That is all that {self._n_dialogues} dialogues allow, as nobody sees one twice."
        if self._n_shared < _UNITS_FOR_AGREEMENT:
            yield f"To measure their agreement, raters need {_UNITS_FOR_AGREEMENT} pairs in common."
