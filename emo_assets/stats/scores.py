"""Mean scores and their paired differences. Here a score is a share: 0 for 1, and 1 for 5."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from emo_assets.stats.intervals import Rate
from emo_assets.stats.outcomes import Outcomes, paired_difference
from emo_assets.stats.raters import with_rater_term

Row = dict[str, Any]
JUDGED = ["judge", "modality", "axis"]
SPAN = 4


class Scored:
    """One judge's scores on one axis."""

    def __init__(self, about: Row, by_model: dict[str, Outcomes], votes: pd.DataFrame) -> None:
        self.about, self.by_model = about, by_model
        self._votes = votes

    def votes(self, model: str, variant: str | None = None) -> pd.DataFrame:
        own = self._votes[self._votes["model"] == model]
        return own[own["variant"] == variant] if variant else own

    def paired(self, model: str, opponent: str) -> tuple[Outcomes, Outcomes]:
        """On the dialogues and variants that both have."""
        one, other = self.by_model[model], self.by_model[opponent]
        return one.shared_with(other), other.shared_with(one)


def by_judge(outcomes: pd.DataFrame, votes: pd.DataFrame) -> Iterator[Scored]:
    groups: dict[tuple[str, ...], dict[str, Outcomes]] = {}
    for (*key, model), own in Outcomes.by_group(outcomes, [*JUDGED, "model"]):
        if own.has_answers:
            groups.setdefault(tuple(key), {})[model] = own
    for judged, by_model in groups.items():
        own_votes = votes[(votes[JUDGED] == list(judged)).all(axis=1)]
        yield Scored(dict(zip(JUDGED, judged, strict=True)), by_model, own_votes)


def difference_of(
    one: Outcomes, other: Outcomes, ours: pd.DataFrame, theirs: pd.DataFrame
) -> tuple[Rate, int]:
    """As `paired_difference`, and wider by how the raters differ in their liking for one side.

    A rater who is strict with both sides alike adds nothing.
    """
    rate, n_dialogues = paired_difference(one, other)
    if not n_dialogues or ours.empty or theirs.empty:
        return rate, n_dialogues
    means = [votes.groupby("rater")["share"].mean() for votes in (ours, theirs)]
    # Someone who rated one side only is set against the other side's mean.
    own, their = means[0].align(means[1])
    middle = (own.fillna(means[0].mean()) + their.fillna(means[1].mean())) / 2
    leanings = [
        0.5 + sign * (votes["share"] - votes["rater"].map(middle))
        for sign, votes in ((1, ours), (-1, theirs))
    ]
    raters = pd.concat([ours["rater"], theirs["rater"]])
    return with_rater_term(rate, pd.concat(leanings), raters), n_dialogues


def _mean(outcomes: Outcomes, votes: pd.DataFrame) -> Row:
    """Of the replies that were given."""
    plain = outcomes.without_forfeits(1).rate
    rate = with_rater_term(plain, votes["share"], votes["rater"])
    low, high = (1 + SPAN * end for end in rate.interval())
    row = {"n_samples": rate.n_clusters, "mean": 1 + SPAN * rate.value, "se": SPAN * rate.se}
    return row | {"ci_low": low, "ci_high": high, "n_raters": votes["rater"].nunique() or None}


def mean_scores(outcomes: pd.DataFrame, votes: pd.DataFrame) -> Iterator[Row]:
    for scored in by_judge(outcomes, votes):
        for model, own in scored.by_model.items():
            about = {"model": model, "variants": ", ".join(sorted(own.variants)) or None}
            yield scored.about | about | _mean(own, scored.votes(model))


def mean_scores_by_variant(outcomes: pd.DataFrame, votes: pd.DataFrame) -> Iterator[Row]:
    for scored in by_judge(outcomes, votes):
        for model, own in scored.by_model.items():
            for variant in np.unique(own.variant[~np.isnan(own.answered)]).tolist():
                mean = _mean(own.under([variant]), scored.votes(model, variant))
                yield scored.about | {"model": model, "variant": variant or None} | mean


def score_differences(outcomes: pd.DataFrame, votes: pd.DataFrame) -> Iterator[Row]:
    for scored in by_judge(outcomes, votes):
        for model, opponent in permutations(scored.by_model, 2):
            one, other = (own.without_forfeits(1) for own in scored.paired(model, opponent))
            rate, n_dialogues = difference_of(one, other, *map(scored.votes, (model, opponent)))
            if n_dialogues:
                value, low, high = (SPAN * (2 * end - 1) for end in (rate.value, *rate.interval()))
                row = {"model": model, "opponent": opponent, "n_samples": rate.n_clusters}
                row |= {"difference": value, "ci_low": low, "ci_high": high}
                yield scored.about | row | {"p_value": rate.p_value()}
