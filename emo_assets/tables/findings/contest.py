"""The models that one judge has linked on one axis, and the claims that put them in order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from emo_assets.stats.leaderboard import Games, Ratings, linked_groups, shared_variants
from emo_assets.stats.outcomes import Outcomes
from emo_assets.tables.findings.claim import Claim, comparing
from emo_assets.tables.findings.evidence import AXIS, key_of
from emo_assets.tables.findings.measurement import Measurement, Reading, Side

# With more, a pair has few verdicts, and the ratings say more than it does.
_MOST_FOR_PAIRS_ALONE = 8


def models_of(claim: Claim) -> tuple[str, str]:
    return claim.about["model"], claim.about["opponent"]


def contests(pairs: Sequence[Claim]) -> Iterator["Contest"]:
    by_axis = defaultdict(list)
    for claim in pairs:
        by_axis[key_of(claim.about, AXIS)].append(claim)
    for claims in by_axis.values():
        groups = linked_groups(map(models_of, claims))
        for models in groups:
            own = [claim for claim in claims if claim.about["model"] in models]
            yield Contest(models, own, is_apart=len(groups) > 1)


class Contest:
    def __init__(self, models: list[str], pairs: list[Claim], is_apart: bool) -> None:
        self._models = models
        self.pairs = pairs
        self.is_apart = is_apart
        self.about = {name: pairs[0].about[name] for name in AXIS}
        self.is_large = len(models) > _MOST_FOR_PAIRS_ALONE
        self.is_corrected = any(pair.about.get("people") for pair in pairs)

        self._games = {models_of(pair): pair.measurements[0].sides[0].outcomes for pair in pairs}
        variants = {names: outcomes.variants for names, outcomes in self._games.items()}
        self.shared = shared_variants(variants)
        self.leaves_variants_out = bool(self.shared) and self.shared != set().union(
            *variants.values()
        )
        self._matches = pairs
        if self.leaves_variants_out:
            # A match that rests on other variants too says nothing of the models' order.
            self._matches = [pair for pair in pairs if variants[models_of(pair)] <= self.shared]
            self._games = {names: own.under(self.shared) for names, own in self._games.items()}

        self._ratings = self._rate(list(self._games.values()))
        strengths = dict(zip(models, self._ratings.log_strength.round(9), strict=True))
        self.ranked = sorted(models, key=lambda model: -strengths[model])
        # The ratings are the judge's alone, so they cannot stand beside corrected rates.
        self.rating_claims = [] if self.is_corrected else list(self._rating_claims())

    @property
    def claims(self) -> list[Claim]:
        """Those that say which of two models is ahead."""
        return [*self._matches, *self.rating_claims]

    def pairs_with(self, model: str) -> list[Claim]:
        return [pair for pair in self.pairs if model in models_of(pair)]

    def most_dialogues(self, model: str) -> int:
        return max(pair.measurements[0].reading.n_dialogues for pair in self.pairs_with(model))

    def _rate(self, outcomes: Sequence[Outcomes]) -> Ratings:
        games = []
        for names, own in zip(self._games, outcomes, strict=True):
            has_score = ~np.isnan(own.counted)
            # A gap that is given a score weighs as a verdict in each order.
            played = np.where(own.n_verdicts > 0, own.n_verdicts, 2)[has_score]
            won = own.counted[has_score].clip(0, 1) * played
            model, opponent = (np.full(len(won), self._models.index(name)) for name in names)
            games.append(Games(model, opponent, own.cluster[has_score], won, played))
        joined = (np.concatenate(column) for column in zip(*games, strict=True))
        return Ratings(Games(*joined), len(self._models))

    def _rating_claims(self) -> Iterator[Claim]:
        """The highest rated against each model that no match of theirs speaks for."""
        top = self.ranked[0]
        met = {frozenset(models_of(match)) for match in self._matches}
        for rival in self.ranked[1:]:
            if {top, rival} in met and not self.is_large:
                continue
            signs, sides = {top: 1, rival: -1}, []
            for (model, opponent), outcomes in self._games.items():
                sign = int(np.sign(signs.get(model, 0) - signs.get(opponent, 0)))
                sides.append(Side(outcomes, sign, (model, opponent)))
            about = self.about | {"model": top, "opponent": rival}
            about["shares_no_variant"] = not self.shared
            measurement = Measurement(about, sides, partial(self._read_gap, top, rival))
            # The highest was chosen after the fact, from among all the pairs that there are.
            p = min(1, measurement.reading.p_value * len(self._models) / 2)
            # It has no sentence of its own: the leader's speaks for it.
            yield Claim("rating", about, [measurement], "", comparing(top, rival), "", p)

    def _read_gap(self, one: str, other: str, *outcomes: Outcomes) -> Reading:
        is_as_judged = all(a is b for a, b in zip(outcomes, self._games.values(), strict=True))
        ratings = self._ratings if is_as_judged else self._rate(outcomes)
        gap, p = ratings.gap(self._models.index(one), self._models.index(other))
        n_dialogues = min(self.most_dialogues(one), self.most_dialogues(other))
        return Reading(gap, 0, p, n_dialogues, ratings.n_clusters)
