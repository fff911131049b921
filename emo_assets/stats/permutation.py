"""Exact tests of a sum over clusters, each of which could as well have had other values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Floats = NDArray[np.float64]

# The widest cluster's values are rounded to this many steps. The observed sum is rounded alike.
_STEPS = 48
# With more clusters that vary, the sum is as good as normal.
_MOST_EXACT = 400
# Two held-out clips each help to name the other, which can double the variance of a sum over them.
FITTING_INFLATION = 2**0.5


def permutation_p(clusters: Sequence[Floats]) -> float:
    """Two-sided. A cluster has its value under each permutation, with the observed one first."""
    varying = [values for values in clusters if np.ptp(values) > 1e-9]
    if not varying:
        return 1.0
    if len(varying) > _MOST_EXACT:
        excess = sum(values[0] - values.mean() for values in varying)
        return float(2 * ndtr(-abs(excess) / np.sqrt(sum(values.var() for values in varying))))
    step = max(np.ptp(values) for values in varying) / _STEPS
    chances, observed = np.ones(1), 0
    for values in varying:
        rounded = np.rint(np.round((values - values.min()) / step, 6)).astype(np.intp)
        chances = np.convolve(chances, np.bincount(rounded) / len(rounded))
        observed += rounded[0]
    return min(1.0, 2 * float(min(chances[observed:].sum(), chances[: observed + 1].sum())))


def sign_flip_p(totals: Floats) -> float:
    return permutation_p([np.array([total, -total]) for total in totals])


def p_after_fitting(p: float) -> float:
    """For a model whose answer to each clip was fitted on the labels of the others."""
    return float(2 * ndtr(ndtri(p / 2) / FITTING_INFLATION))
