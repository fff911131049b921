"""A judge's win rates, corrected by people's votes on some of the dialogues (PPI++)."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from emo_assets.stats.intervals import Rate
from emo_assets.stats.raters import with_rater_term

LEAST_DIALOGUES = 10
Row = dict[str, Any]
_PAIR = ["judge", "modality", "axis", "model", "opponent"]


def corrected_winrates(
    matches: pd.DataFrame, votes: pd.DataFrame, trust: pd.DataFrame
) -> Iterator[Row]:
    if votes.empty:
        return
    distrusted = set(trust[trust["standing"] == "distrusted"].set_index(_PAIR[:3]).index)
    voters = sorted(set(votes.set_index(_PAIR[:3]).index))
    cast = dict(iter(votes.groupby(_PAIR)))
    for key, units in matches.groupby(_PAIR):
        if key[:3] in voters:
            continue
        judged = units.groupby("cluster")["score"].mean()
        for people in (people for people in voters if people[1:] == key[1:3]):
            own = cast.get((*people, *key[3:]), votes.iloc[:0])
            row = _by_the_best_raters(judged, own, people in distrusted)
            row |= dict(zip(_PAIR, key, strict=True)) | {"people": people[0]}
            yield from (row, _mirrored(row))


def _by_the_best_raters(judged: pd.Series, votes: pd.DataFrame, are_distrusted: bool) -> Row:
    """The checked ones, if their votes suffice; else all who are not at fault."""
    votes = votes[votes["cluster"].isin(judged.index)]
    if are_distrusted:
        counts = _counts(judged, votes, _people_means(votes))
        return counts | {"warning": "the raters failed their checks"}
    row = correct(judged, votes[votes["is_checked"]])
    if not row["n_more_needed"]:
        return row | {"is_checked": True}
    row = correct(judged, votes[~votes["is_at_fault"]])
    return row if row["n_more_needed"] else row | {"warning": "the raters are unchecked"}


def _people_means(votes: pd.DataFrame) -> pd.Series:
    """For each cluster, the mean over its units, each the mean over its orders."""
    scores: dict[str, dict[object, dict[bool, list[float]]]] = defaultdict(dict)
    columns = (votes[name].tolist() for name in ("cluster", "unit", "is_first", "score"))
    for cluster, unit, is_first, score in zip(*columns, strict=True):
        scores[cluster].setdefault(unit, defaultdict(list))[is_first].append(score)
    means = {}
    for cluster, units in scores.items():
        means[cluster] = fmean(fmean(map(fmean, orders.values())) for orders in units.values())
    return pd.Series(means, dtype=float)


def _counts(judged: pd.Series, votes: pd.DataFrame, voted: pd.Series) -> Row:
    return {
        "n_samples": len(judged),
        "n_people": len(voted),
        "n_raters": votes["rater"].nunique(),
        "judge_winrate": judged.mean(),
        "people_winrate": voted.mean() if len(voted) else None,
        "n_more_needed": max(0, LEAST_DIALOGUES - len(voted)),
        "is_checked": False,
    }


def correct(judged: pd.Series, votes: pd.DataFrame) -> Row:
    """`judged` has a mean score for each cluster. The voted ones are a random part of them."""
    voted = _people_means(votes)
    row = _counts(judged, votes, voted)
    if row["n_more_needed"]:
        return row
    f, y = judged[voted.index].to_numpy(float), voted.to_numpy(float)
    n, total = len(y), len(judged)
    weight = np.clip(np.cov(y, f)[0, 1] / f.var(ddof=1), 0, 1) if f.var() > 1e-12 else 0.0
    value = float(np.clip(y.mean() + weight * (judged.mean() - f.mean()), 0, 1))
    se = np.sqrt((1 - n / total) * (y - weight * f).var(ddof=2) / n + y.var(ddof=1) / total)
    residuals = votes["score"] - weight * votes["cluster"].map(judged)
    # The weight costs a degree of freedom.
    rate = with_rater_term(Rate(value, se, n, n - 2), residuals, votes["rater"])
    low, high = rate.interval()
    row |= {"weight": weight, "winrate": value, "se": rate.se, "ci_low": low, "ci_high": high}
    return row | {"p_value": rate.p_value(), "degrees_of_freedom": rate.degrees_of_freedom}


def _mirrored(row: Row) -> Row:
    sources = {name: name for name in ("judge_winrate", "people_winrate", "winrate")}
    sources |= {"ci_low": "ci_high", "ci_high": "ci_low"}
    flipped = {name: 1 - row[of] for name, of in sources.items() if row.get(of) is not None}
    return row | flipped | {"model": row["opponent"], "opponent": row["model"]}
