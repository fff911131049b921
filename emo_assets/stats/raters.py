"""What a rate owes to who the raters happened to be."""

import math

import pandas as pd

from emo_assets.stats.intervals import Rate

# Raters' own rates are taken to spread by this much near 0.5, with the weight of one more rater.
# Without it, two or three raters who happen to be alike would pass for all people.
PRIOR_SPREAD = 0.1


def with_rater_term(rate: Rate, scores: pd.Series, raters: pd.Series) -> Rate:
    """Widened by the variance between raters, as a one-way analysis of variance estimates it.

    Votes without a name are each taken to be another person's, as in an open arena.
    """
    if not (n_votes := int(raters.count())):
        return rate
    by_rater = scores.groupby(raters)
    counts = by_rater.size()
    n_raters, between = len(counts), 0.0
    if 1 < n_raters < n_votes:
        means = by_rater.mean()
        among = counts @ (means - counts @ means / n_votes) ** 2 / (n_raters - 1)
        within = ((scores - by_rater.transform("mean")) ** 2).sum() / (n_votes - n_raters)
        usual_count = (n_votes - counts @ counts / n_votes) / (n_raters - 1)
        between = max(0, among - within) / usual_count
    prior = PRIOR_SPREAD**2 * 4 * rate.value * (1 - rate.value)
    term = (prior + (n_raters - 1) * between) / n_raters * (counts @ counts) / len(scores) ** 2
    if term < 1e-12:
        return rate
    # Satterthwaite's degrees of freedom for the sum of two variances.
    own_freedom = rate.degrees_of_freedom or max(1, rate.n_clusters - 1)
    variance = rate.se**2 + term
    freedom = variance**2 / (rate.se**4 / own_freedom + term**2 / max(1, n_raters - 1))
    return Rate(rate.value, math.sqrt(variance), rate.n_clusters, min(own_freedom, round(freedom)))
