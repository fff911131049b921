"""Krippendorff's alpha among raters, with an interval from leaving out one dialogue at a time."""

from collections.abc import Iterator
from typing import Any

import evalica
import numpy as np
import pandas as pd

from emo_assets.stats.intervals import critical_value

_UNIT = ["cluster", "sample_id", "variant", "model", "opponent"]


def rater_agreement(ratings: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (judge, modality, axis), own in ratings.groupby(["judge", "modality", "axis"]):
        row = {"judge": judge, "modality": modality, "axis": axis}
        yield row | {"n_raters": own["rater"].nunique()} | agreement(own)


def agreement(ratings: pd.DataFrame) -> dict[str, Any]:
    """Of a row for each unit and rater, whose `outcome` is -1, 0 or 1."""
    units = ratings.fillna({"variant": ""}).set_index([*_UNIT, "rater"])["outcome"].unstack()
    units = units[units.count(axis="columns") > 1]
    if units.empty:
        return {"n_units": 0}
    counts = pd.DataFrame({value: (units == value).sum(axis="columns") for value in (-1, 0, 1)})
    sizes = counts.sum(axis="columns")
    # Alpha needs only these sums, so a dialogue is left out by subtracting its own.
    counts["disagreeing"] = (sizes**2 - (counts**2).sum(axis="columns")) / (sizes - 1)
    by_dialogue = counts.groupby("cluster").sum().to_numpy(float)
    row = {"n_units": len(units), "agreement": 1 - counts["disagreeing"].sum() / sizes.sum()}
    if units.stack().nunique() < 2:
        return row  # with one answer throughout, there is no chance to correct for
    alpha = evalica.alpha(units.T, "nominal").alpha
    rest = by_dialogue.sum(axis=0) - by_dialogue
    totals = rest[:, :3].sum(axis=1)
    expected = totals**2 - np.square(rest[:, :3]).sum(axis=1)
    if (size := len(rest)) < 3 or not expected.all():
        return row | {"alpha": alpha}
    left_out = 1 - rest[:, 3] * (totals - 1) / expected
    margin = critical_value(size) * np.sqrt((size - 1) * left_out.var())
    return row | {
        "alpha": alpha,
        "ci_low": max(-1, alpha - margin),
        "ci_high": min(1, alpha + margin),
    }
