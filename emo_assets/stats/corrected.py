"""A judge's win rates, corrected by people's votes on some of the dialogues (PPI++)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from emo_assets.stats.intervals import critical_value, effective_size, p_of_t, wilson

LEAST_DIALOGUES = 10
Row = dict[str, Any]


def corrected_winrates(matches: pd.DataFrame, judges: pd.DataFrame) -> Iterator[Row]:
    people = judges[judges["is_people"]]
    if people.empty:
        return
    keys = ["judge", "modality", "axis", "model", "opponent"]
    means = matches.groupby([*keys, "sample_id"])["score"].mean()
    scores = {key: own.droplevel(keys) for key, own in means.groupby(keys)}
    voted = {key[:3] for key in scores}
    for (judge, modality, axis, model, opponent), judged in scores.items():
        voters = people["judge"][people["modality"] == modality]
        for name in [] if judge in set(voters) else voters:
            if (name, modality, axis) not in voted:
                continue
            votes = scores.get((name, modality, axis, model, opponent), judged.iloc[:0])
            row = correct(judged, votes) | {"judge": judge, "modality": modality, "axis": axis}
            row |= {"people": name, "model": model, "opponent": opponent}
            yield from (row, _mirrored(row))


def correct(judged: pd.Series, votes: pd.Series) -> Row:
    """Both hold a mean score for each dialogue. The voted ones are a random part of the judged."""
    f, y = (own.to_numpy(float) for own in judged.align(votes, join="inner"))
    n, total = len(y), len(judged)
    row: Row = {"n_samples": total, "n_people": n, "judge_winrate": judged.mean()}
    row |= {"people_winrate": y.mean() if n else None, "n_more_needed": max(0, LEAST_DIALOGUES - n)}
    if row["n_more_needed"]:
        return row
    weight = np.clip(np.cov(y, f)[0, 1] / f.var(ddof=1), 0, 1) if f.var() > 1e-12 else 0.0
    rate = float(np.clip(y.mean() + weight * (judged.mean() - f.mean()), 0, 1))
    se = np.sqrt((1 - n / total) * (y - weight * f).var(ddof=2) / n + y.var(ddof=1) / total)
    # The weight costs a degree of freedom.
    size = effective_size(rate, se, n)
    low, high = wilson(rate, size, critical_value(n - 1))
    row |= {"weight": weight, "winrate": rate, "se": se, "ci_low": low, "ci_high": high}
    return row | {"p_value": p_of_t(2 * (rate - 0.5) * np.sqrt(size), n - 1)}


def _mirrored(row: Row) -> Row:
    sources = {name: name for name in ("judge_winrate", "people_winrate", "winrate")}
    sources |= {"ci_low": "ci_high", "ci_high": "ci_low"}
    flipped = {name: 1 - row[of] for name, of in sources.items() if row.get(of) is not None}
    return row | flipped | {"model": row["opponent"], "opponent": row["model"]}
