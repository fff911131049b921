"""How far a model follows the tone in which the same words are said. docs/hearing.md explains."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from emo_assets.stats.intervals import critical_value
from emo_assets.stats.permutation import (
    FITTING_INFLATION,
    Floats,
    p_after_fitting,
    permutation_p,
    sign_flip_p,
)

Row = dict[str, Any]
ABOUT = ["model", "task", "judge", "modality", "variant"]
# With more tones than this, a seeded sample of their orders stands for all.
_MOST_TONES = 7
_SAMPLED_ORDERS = 5_040


def hearing(units: pd.DataFrame, answers: pd.DataFrame, models: pd.DataFrame) -> Iterator[Row]:
    whole = answers[answers["is_whole"]]
    answers_of = dict(list(whole.groupby(["model", "variant"])))
    for about, planned in _groups(units):
        if (scored := planned.dropna(subset="counted")).empty:
            continue
        is_fitted = _is_fitted(models, about)
        row = about | {"is_fitted": is_fitted, "n_planned_sets": planned["sample_id"].nunique()}
        row |= _estimate(scored, "counted", (scored["floor"].iloc[0], 1), is_fitted)
        if about["task"] == "classify":
            p_value, row["voice_accuracy"] = _classified(
                answers_of[about["model"], about["variant"]]
            )
        else:
            # Swapping the two tones of a pair turns its score around.
            p_value = sign_flip_p(scored.groupby("cluster")["counted"].sum().to_numpy())
        row["p_value"] = p_after_fitting(p_value) if is_fitted else p_value
        yield row | {"hearing": row["value"]}


def hearing_gains(
    units: pd.DataFrame, variants: pd.DataFrame, models: pd.DataFrame
) -> Iterator[Row]:
    by_set = {}
    for about, own in _groups(units.dropna(subset="counted")):
        by_set[tuple(about.values())] = own.groupby(["sample_id", "cluster"])["counted"].mean()
    rows = variants.set_index("variant")
    for (*who, derived), theirs in by_set.items():
        member = rows[rows["family"] == derived].iloc[0]
        source = rows["family"].get(member["baseline"])
        if (ours := by_set.get((*who, source))) is None:
            continue
        if (gains := (ours - theirs).dropna().reset_index()).empty:
            continue
        row = dict(zip(ABOUT, (*who, source), strict=True))
        is_fitted = _is_fitted(models, row)
        row |= {"baseline": derived, "is_transcript": member["modality"] != "audio"}
        row |= _estimate(gains, "counted", (-2, 2), is_fitted)
        p_value = sign_flip_p(gains.groupby("cluster")["counted"].sum().to_numpy())
        row["p_value"] = p_after_fitting(p_value) if is_fitted else p_value
        yield row | {"gain": row["value"]}


def _groups(units: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    for key, places in units[ABOUT].astype(object).fillna("").groupby(ABOUT).indices.items():
        yield dict(zip(ABOUT, (part or None for part in key), strict=True)), units.iloc[places]


def _is_fitted(models: pd.DataFrame, about: Row) -> bool:
    return bool(models.loc[models["model"] == about["model"], "is_fitted"].any())


def _estimate(
    units: pd.DataFrame, column: str, limits: tuple[float, float], is_fitted: bool
) -> Row:
    """Each end of the interval is found with one further cluster, up to 1 away on that side.

    A model that never follows the tone shows no variance, and might still do so in the next set.
    """
    by_cluster = units.groupby("cluster")[column]
    totals, sizes = by_cluster.sum().to_numpy(float), by_cluster.size().to_numpy(float)
    value, se = _mean_and_se(totals, sizes)
    critical = critical_value(len(totals) + 1) * (FITTING_INFLATION if is_fitted else 1)
    row: Row = {"value": value, "se": se, "n_clusters": len(totals)}
    for name, way in (("ci_low", -1), ("ci_high", 1)):
        further = np.clip(value + way, *limits) * sizes.mean()
        mean, error = _mean_and_se(np.append(totals, further), np.append(sizes, sizes.mean()))
        row[name] = float(np.clip(mean + way * critical * (error or 0), *limits))
    return row | {"n_sets": units["sample_id"].nunique()}


def _mean_and_se(totals: Floats, sizes: Floats) -> tuple[float, float | None]:
    mean, count = float(totals.sum() / sizes.sum()), len(totals)
    if count < 2:
        return mean, None
    residuals = totals - mean * sizes
    return mean, math.sqrt(count / (count - 1) * (residuals @ residuals)) / float(sizes.sum())


def _classified(answers: pd.DataFrame) -> tuple[float, float]:
    """The p-value, and the share of answers that name their own tone.

    All the sets of a cluster are permuted alike, so that an actor counts once.
    """
    tones = pd.Index(answers["tones"].iloc[0])
    weight = len(tones) / answers.groupby("set_id")["tone"].transform("size").to_numpy()
    cluster, clusters = pd.factorize(answers["cluster"])
    spoken, named = tones.get_indexer(answers["tone"]), tones.get_indexer(answers["label"])
    # The last column takes the answers that name no tone.
    counts = np.zeros((len(clusters), len(tones), len(tones) + 1))
    np.add.at(counts, (cluster, spoken, named), weight)
    hits = [own[np.arange(len(tones)), _orders(len(tones))].sum(axis=1) for own in counts]
    return permutation_p(hits), sum(own[0] for own in hits) / weight.sum()


@cache
def _orders(n_tones: int) -> NDArray[np.intp]:
    """The true one first."""
    if n_tones <= _MOST_TONES:
        return np.array(list(permutations(range(n_tones))))
    in_order = np.tile(np.arange(n_tones), (_SAMPLED_ORDERS, 1))
    return np.vstack([in_order[0], np.random.default_rng(0).permuted(in_order, axis=1)])
