"""Who leads a contest. That follows from the claims which the gate has decided."""

from collections.abc import Iterator

from emo_assets.names import listed
from emo_assets.tables.findings.claim import UNDECIDED, Claim, Doubt
from emo_assets.tables.findings.contest import Contest, models_of
from emo_assets.tables.findings.evidence import Evidence
from emo_assets.tables.findings.finding import Finding, cautions_of, explanations, standing_of
from emo_assets.tables.findings.phrases import counted, figures, so_far
from emo_assets.tables.findings.qualifiers import (
    Qualifier,
    length_caution,
    names_among,
    on_cuts,
    on_forfeits,
    on_standing,
    qualifiers,
)

# The adjusted p-value of each decided win, by winner and loser.
Wins = dict[tuple[str, str], float]


class Leader:
    def __init__(self, evidence: Evidence, contest: Contest) -> None:
        self._evidence, self._contest = evidence, contest
        wins = _wins(contest.claims)
        beaten = {loser for _, loser in wins}
        self._unbeaten = [model for model in contest.ranked if model not in beaten]
        self._top = top = (self._unbeaten or contest.ranked)[0]
        self._behind = _behind(top, wins, contest.is_corrected) if self._unbeaten else {}
        self._is_decided = len(self._behind) == len(contest.ranked) - 1

        p_values = {model: self._behind.get(model, 1.0) for model in contest.ranked if model != top}
        self._doubts: dict[str, Doubt] = {}
        for claim in contest.claims:
            rivals = set(models_of(claim)) - {top}
            if len(rivals) == 1 and (rival := rivals.pop()) not in self._behind:
                p_values[rival] = min(p_values[rival], claim.p_adjusted)
                for doubt in claim.doubts:
                    self._doubts.setdefault(doubt.rule, doubt)
        self._p_adjusted = max(p_values.values())

    def finding(self) -> Finding:
        contest, doubts = self._contest, list(self._doubts.values())
        people = [pair.about.get("people") for pair in contest.pairs]
        about = contest.about | {"model": self._top, "p_adjusted": self._p_adjusted}
        about["people"] = people[0] if all(people) else None
        sentences = [f"{self._opening()}, {self._statement()}", *self._basis()]
        return Finding(
            "leader",
            about,
            "better" if self._is_decided else UNDECIDED,
            " ".join([*sentences, *explanations(doubts)]),
            self._cautions(),
            doubts,
            standing_of(self._evidence, [pair.measurements[0] for pair in contest.pairs]),
            [*names_among(sentences), *(["apart"] if contest.is_apart else [])],
        )

    def _opening(self) -> str:
        contest = self._contest
        opening = self._evidence.judged(contest.about)
        if contest.is_corrected:
            is_whole = all(pair.about.get("people") for pair in contest.pairs)
            opening += f", and {'' if is_whole else 'partly '}corrected by people's votes"
        return opening + (", in a group that met no other model" if contest.is_apart else "")

    def _statement(self) -> str:
        contest, top, as_yet = self._contest, self._top, so_far(self._evidence)
        behind = [model for model in contest.ranked if model in self._behind]
        if self._is_decided:
            sure = f"adjusted p {'≤' if behind[1:] else '='} {self._p_adjusted:.2g}"
            return f"{top} leads{as_yet}, ahead of {listed(behind)} ({sure})."
        if self._doubts:
            said = f"we name no leader{as_yet}."
        elif not self._unbeaten:
            said = f"there is no leader{as_yet}: each contestant is beaten by another."
        elif self._unbeaten[1:]:
            said = f"the leaders cannot be told apart{as_yet}: {listed(self._unbeaten)}."
        else:
            said = f"only {top} is unbeaten{as_yet}, but we cannot tell that it is the best."
        if contest.is_large and contest.rating_claims and top == contest.ranked[0]:
            said += "" if self._doubts else f" {top} is rated highest."
        return said + (f" {top} is ahead of {listed(behind)}." if behind else "")

    def _basis(self) -> Iterator[str]:
        evidence, contest, own = self._evidence, self._contest, self._contest.pairs_with(self._top)
        if n_raters := [pair.about["n_raters"] for pair in own if pair.about.get("people")]:
            yield f"The votes are those of {counted(max(n_raters), 'checked rater')}."
        if len(contest.pairs) == 1:
            rate = figures(evidence, own[0].measurements[0])
            yield f"The win rate of {own[0].about['model']} is {rate}."
            yield from qualifiers(evidence, own[0])
            return
        most = counted(contest.most_dialogues(self._top), "dialogue")
        yield f"That is of {len(contest.ranked)} contestants, on up to {most}."
        if contest.leaves_variants_out:
            yield f"They are ranked on {listed(sorted(contest.shared))}, which all of them share."
        yield from on_forfeits(pair.measurements[0] for pair in contest.pairs)
        cuts = (said for pair in contest.pairs for said in on_cuts(evidence, pair.measurements[0]))
        yield from dict.fromkeys(cuts)
        if longer := self._explained_by_length():
            rivals = [name for pair in longer for name in models_of(pair) if name != self._top]
            yield Qualifier("length", f"Length may explain its lead over {listed(rivals)}.")
        standings = (said for pair in own for said in on_standing(evidence, pair.measurements[0]))
        yield from dict.fromkeys(standings)

    def _explained_by_length(self) -> list[Claim]:
        own = self._contest.pairs_with(self._top) if self._is_decided else []
        decided = (pair for pair in own if pair.is_decided)
        return [pair for pair in decided if length_caution(self._evidence, pair.measurements[0])]

    def _cautions(self) -> list[str]:
        if len(self._contest.pairs) == 1:
            return cautions_of(self._evidence, self._contest.pairs[0])
        if not (longer := self._explained_by_length()):
            return []
        caution = length_caution(self._evidence, longer[0].measurements[0])
        return [f"{' against '.join(models_of(longer[0]))}: {caution}"]


def _wins(claims: list[Claim]) -> Wins:
    wins: Wins = {}
    for claim in claims:
        if claim.is_decided:
            names = models_of(claim) if claim.verdict == "better" else models_of(claim)[::-1]
            wins[names] = min(wins.get(names, 1), claim.p_adjusted)
    return wins


def _behind(top: str, wins: Wins, follows_chains: bool) -> dict[str, float]:
    """Those that it beat, with the p-value. Without ratings, also those that they beat."""
    reached, queue = {top: 0.0}, [top]
    for name in queue:
        for (winner, loser), p in wins.items():
            if winner == name and loser not in reached:
                reached[loser] = max(reached[name], p)
                queue += [loser] if follows_chains else []
    del reached[top]
    return reached
