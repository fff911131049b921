"""Who leads under each judge. That follows from claims which the gate has decided."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from emo_assets.findings.claim import UNDECIDED, Claim, Doubt, comparing
from emo_assets.findings.evidence import AXIS, Evidence, key_of
from emo_assets.findings.finding import Finding, cautions_of, explanations, standing_of
from emo_assets.findings.measurement import Measurement, Reading, Side
from emo_assets.findings.phrases import counted, figures, listed, so_far
from emo_assets.findings.qualifiers import length_caution, on_forfeits, on_standing, qualifiers
from emo_assets.stats.leaderboard import Games, Ratings, linked_groups, shared_variants
from emo_assets.stats.outcomes import Outcomes

# With more, a pair has few verdicts, and the ratings say more than it does.
_MOST_FOR_PAIRS_ALONE = 8


def contests(evidence: Evidence, pairs: Sequence[Claim]) -> Iterator["Contest"]:
    by_axis: dict[tuple[str, ...], list[Claim]] = {}
    for claim in pairs:
        by_axis.setdefault(key_of(claim.about, AXIS), []).append(claim)
    for claims in by_axis.values():
        groups = linked_groups(map(_models, claims))
        for models in groups:
            own = [claim for claim in claims if claim.about["model"] in models]
            yield Contest(evidence, models, own, is_apart=len(groups) > 1)


def _models(claim: Claim) -> tuple[str, str]:
    return claim.about["model"], claim.about["opponent"]


def _outcomes(pair: Claim) -> Outcomes:
    return pair.measurements[0].sides[0].outcomes


class Contest:
    """The models that one judge has linked on one axis."""

    def __init__(
        self, evidence: Evidence, models: list[str], pairs: list[Claim], is_apart: bool
    ) -> None:
        self._evidence, self._models, self._pairs, self._is_apart = (
            evidence,
            models,
            pairs,
            is_apart,
        )
        self._about = {name: pairs[0].about[name] for name in AXIS}
        variants = {_models(pair): _outcomes(pair).variants for pair in pairs}
        self._shared = shared_variants(variants)
        self._has_other_variants = any(own - self._shared for own in variants.values())
        # A match that rests on other variants too says nothing of the models' order.
        self._matches = [
            p for p in pairs if variants[_models(p)] <= self._shared or not self._shared
        ]
        self._games = {}
        for pair in pairs:
            outcomes = _outcomes(pair)
            self._games[_models(pair)] = outcomes.under(self._shared) if self._shared else outcomes
        self._ratings = self._rate(*self._games.values())
        strengths = dict(zip(models, self._ratings.log_strength.round(9), strict=True))
        self._ranked = sorted(models, key=lambda model: -strengths[model])
        # The ratings are the judge's alone, so they cannot stand beside corrected rates.
        self._is_corrected = any(pair.about.get("people") for pair in pairs)
        self.rating_claims = [] if self._is_corrected else list(self._rating_claims())

    def _rate(self, *outcomes: Outcomes) -> Ratings:
        columns: list[list[np.ndarray]] = [[], [], [], [], []]
        for names, own in zip(self._games, outcomes, strict=True):
            has_score = ~np.isnan(own.counted)
            # A gap that is given a score weighs as a pair of verdicts.
            played = np.where(own.n_verdicts > 0, own.n_verdicts, 2)[has_score]
            places = (np.full(len(played), self._models.index(name)) for name in names)
            won = own.counted[has_score].clip(0, 1) * played
            for column, values in zip(
                columns, (*places, own.cluster[has_score], won, played), strict=True
            ):
                column.append(values)
        return Ratings(Games(*map(np.concatenate, columns)), len(self._models))

    def _rating_claims(self) -> Iterator[Claim]:
        """The highest rated against each model that no match of theirs speaks for."""
        top, size = self._ranked[0], len(self._models)
        met = {name for match in self._matches if top in _models(match) for name in _models(match)}
        for rival in self._ranked[1:]:
            if rival in met and size <= _MOST_FOR_PAIRS_ALONE:
                continue
            signs = {top: 1, rival: -1}
            sides = []
            for (model, opponent), outcomes in self._games.items():
                sign = np.sign(signs.get(model, 0) - signs.get(opponent, 0))
                sides.append(Side(outcomes, int(sign), (model, opponent)))
            about = self._about | {"model": top, "opponent": rival}
            about["shares_no_variant"] = not self._shared
            measurement = Measurement(about, sides, partial(self._read_gap, top, rival))
            # The highest was chosen after the fact, from among all the pairs that there are.
            p = min(1, measurement.reading.p_value * size / 2)
            yield Claim("rating", about, [measurement], "", comparing(top, rival), "", p)

    def _read_gap(self, one: str, other: str, *outcomes: Outcomes) -> Reading:
        is_as_judged = all(a is b for a, b in zip(outcomes, self._games.values(), strict=True))
        ratings = self._ratings if is_as_judged else self._rate(*outcomes)
        gap, p = ratings.gap(self._models.index(one), self._models.index(other))
        return Reading(gap, 0, p, min(map(self._most_dialogues, (one, other))), ratings.n_clusters)

    def _most_dialogues(self, model: str) -> int:
        own = (pair for pair in self._pairs if model in _models(pair))
        return max(pair.measurements[0].reading.n_dialogues for pair in own)

    def leader(self) -> Finding:
        claims = [*self._matches, *self.rating_claims]
        wins: dict[tuple[str, str], float] = {}
        for claim in claims:
            if claim.is_decided:
                names = _models(claim) if claim.verdict == "better" else _models(claim)[::-1]
                wins[names] = min(wins.get(names, 1), claim.p_adjusted)
        unbeaten = [name for name in self._ranked if all(name != loser for _, loser in wins)]
        top = (unbeaten or self._ranked)[0]
        behind = self._behind(top, wins) if unbeaten else {}
        doubts: dict[str, Doubt] = {}
        p_values = {name: behind.get(name, 1.0) for name in self._ranked if name != top}
        for claim in claims:
            if top in _models(claim) and not behind.keys() & set(_models(claim)):
                rival = next(name for name in _models(claim) if name != top)
                p_values[rival] = min(p_values[rival], claim.p_adjusted)
                doubts = doubts | {d.rule: d for d in claim.doubts if d.rule not in doubts}

        own = [pair for pair in self._pairs if top in _models(pair)]
        people = [pair.about.get("people") for pair in self._pairs]
        about = self._about | {"model": top, "p_adjusted": max(p_values.values())}
        about["people"] = people[0] if all(people) else None
        is_decided = len(behind) == len(p_values)
        ahead = listed([name for name in self._ranked if name in behind]) if behind else ""
        if is_decided:
            sure = f"adjusted p {'=' if len(behind) == 1 else '≤'} {about['p_adjusted']:.2g}"
            said = f"{top} leads{so_far(self._evidence)}, ahead of {ahead} ({sure})."
        else:
            said = self._without_a_leader(top, unbeaten, bool(doubts))
            said += f" {top} is ahead of {ahead}." if behind else ""
        sentences = [f"{self._opening()}, {said}", *self._basis(top, own, is_decided)]
        return Finding(
            "leader",
            about,
            "better" if is_decided else UNDECIDED,
            " ".join([*sentences, *explanations(doubts.values())]),
            self._cautions(own, is_decided),
            list(doubts.values()),
            standing_of(self._evidence, [pair.measurements[0] for pair in self._pairs]),
        )

    def _behind(self, top: str, wins: dict[tuple[str, str], float]) -> dict[str, float]:
        """Those that it beat, with the p-value. Without ratings, also those that they beat."""
        reached, queue = {top: 0.0}, [top]
        for name in queue:
            for (winner, loser), p in wins.items():
                if winner == name and loser not in reached:
                    reached[loser] = max(reached[name], p)
                    queue += [loser] if self._is_corrected else []
        del reached[top]
        return reached

    def _opening(self) -> str:
        opening = self._evidence.judged(self._about)
        if self._is_corrected:
            is_whole = all(pair.about.get("people") for pair in self._pairs)
            opening += f", and {'' if is_whole else 'partly '}corrected by people's votes"
        return opening + (", in a group that met no other model" if self._is_apart else "")

    def _without_a_leader(self, top: str, unbeaten: list[str], is_withheld: bool) -> str:
        as_yet = so_far(self._evidence)
        if is_withheld:
            said = f"we name no leader{as_yet}."
        elif not unbeaten:
            said = f"there is no leader{as_yet}: each contestant is beaten by another."
        elif unbeaten[1:]:
            said = f"the leaders cannot be told apart{as_yet}: {listed(unbeaten)}."
        else:
            said = f"only {top} is unbeaten{as_yet}, but we cannot tell that it is ahead of all."
        is_many = len(self._models) > _MOST_FOR_PAIRS_ALONE
        if is_many and top == self._ranked[0] and not self._is_corrected and not is_withheld:
            said += f" {top} is rated highest."
        return said

    def _basis(self, top: str, own: list[Claim], is_decided: bool) -> Iterator[str]:
        evidence = self._evidence
        if n_raters := [pair.about["n_raters"] for pair in own if pair.about.get("people")]:
            yield f"The votes are those of {counted(max(n_raters), 'checked rater')}."
        if len(self._models) == 2:
            rate = figures(evidence, own[0].measurements[0])
            yield f"The win rate of {own[0].about['model']} is {rate}."
            yield from qualifiers(evidence, own[0])
            return
        most = counted(self._most_dialogues(top), "dialogue")
        yield f"That is of {len(self._models)} contestants, on up to {most}."
        if self._shared and self._has_other_variants:
            yield f"They are ranked on {listed(sorted(self._shared))}, which all of them share."
        yield from on_forfeits(pair.measurements[0] for pair in self._pairs)
        if is_decided and (longer := self._explained_by_length(own)):
            rivals = [name for pair in longer for name in _models(pair) if name != top]
            yield f"Length may explain its lead over {listed(rivals)}."
        yield from dict.fromkeys(s for p in own for s in on_standing(evidence, p.measurements[0]))

    def _explained_by_length(self, own: list[Claim]) -> list[Claim]:
        decided = (pair for pair in own if pair.is_decided)
        return [pair for pair in decided if length_caution(self._evidence, pair.measurements[0])]

    def _cautions(self, own: list[Claim], is_decided: bool) -> list[str]:
        if len(self._models) == 2:
            return cautions_of(self._evidence, own[0])
        if not is_decided or not (longer := self._explained_by_length(own)):
            return []
        caution = length_caution(self._evidence, longer[0].measurements[0])
        return [f"{' against '.join(_models(longer[0]))}: {caution}"]
