"""95% intervals for a mean of scores between 0 and 1, clustered by dialogue.

They are Wilson intervals at an effective sample size. docs/methods.md gives their coverage.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

# Variance added as if from one more dialogue. Without it, a few dialogues that happen to
# agree would give an interval of no width.
PRIOR_VARIANCE = 0.15
POWER = 0.8
ALPHA = 0.05


@cache
def critical_value(n_dialogues: int, alpha: float = ALPHA) -> float:
    return float(stdtrit(max(1, n_dialogues - 1), 1 - alpha / 2))


def effective_size(rate: float, se: float, n_dialogues: int) -> float:
    """At a rate of 0 or 1, and for one dialogue, this is the number of dialogues."""
    if n_dialogues < 2:
        return 1
    if_each_were_one_coin = n_dialogues * rate * (1 - rate) + PRIOR_VARIANCE
    return n_dialogues * if_each_were_one_coin / ((n_dialogues * se) ** 2 + PRIOR_VARIANCE)


def wilson(rate: float, size: float, critical: float) -> tuple[float, float]:
    weight = critical**2 / size
    spread = math.sqrt(weight * max(0, rate * (1 - rate)) + weight**2 / 4)
    low, high = ((rate + weight / 2 + side * spread) / (1 + weight) for side in (-1, 1))
    return max(0.0, round(low, 10)), min(1.0, round(high, 10))


def interval_low(rate: float, se: float, n_dialogues: int, alpha: float = ALPHA) -> float:
    critical = critical_value(n_dialogues, alpha)
    return wilson(rate, effective_size(rate, se, n_dialogues), critical)[0]


def interval_high(rate: float, se: float, n_dialogues: int, alpha: float = ALPHA) -> float:
    return round(1 - interval_low(1 - rate, se, n_dialogues, alpha), 10)


def p_value(rate: float, se: float, n_dialogues: int) -> float:
    return Rate(rate, se, n_dialogues).p_value()


def p_after_looks(p: float, look_alpha: float | None) -> float:
    """With `stop_early`, it is under 0.05 just when `p` is under the threshold of its look."""
    # An empty value of a DataFrame is NaN.
    return min(1, p * ALPHA / look_alpha) if look_alpha and not math.isnan(look_alpha) else p


def p_of_t(statistic: float, n_dialogues: int) -> float:
    return float(2 * stdtr(max(1, n_dialogues - 1), -abs(statistic)))


def holm(p_values: Sequence[float], weights: Sequence[float] | None = None) -> list[float]:
    """Each p-value, adjusted for being one of these. Its share of alpha follows its weight."""
    shares = weights or [1.0] * len(p_values)
    adjusted, highest, left = list(p_values), 0.0, math.fsum(shares)
    for index in sorted(range(len(adjusted)), key=lambda n: p_values[n] / shares[n]):
        adjusted[index] = highest = max(highest, min(1, p_values[index] * left / shares[index]))
        left -= shares[index]
    return adjusted


def detectable_margin(rate: float, se: float, n_dialogues: int, alpha: float) -> float:
    """How far from 0.5 a true rate must be for a study like this to find it four times in five."""
    error = 0.5 / math.sqrt(effective_size(rate, se, n_dialogues))
    return float((critical_value(n_dialogues, alpha) + ndtri(POWER)) * error)


def more_dialogues(rate: float, se: float, n_dialogues: int) -> int | None:
    """How many more would tell this rate from 0.5, were it the true one."""
    if abs(rate - 0.5) < 1e-6:
        return None
    variance = n_dialogues * 0.25 / effective_size(rate, se, n_dialogues)
    needed = variance * ((ndtri(0.975) + ndtri(POWER)) / (rate - 0.5)) ** 2
    # The 2 corrects the normal formula for a t test.
    return max(1, math.ceil(needed) + 2 - n_dialogues)


def dialogues_to_detect(rate: float, design_effect: float, alpha: float) -> int:
    """For 80% power. `design_effect` is the variance of a dialogue's score over that of a coin."""
    spread = math.sqrt(rate * (1 - rate))
    size = max(2, int(design_effect * (ndtri(1 - alpha / 2) / 2 / (rate - 0.5)) ** 2))
    while True:
        se = spread * math.sqrt(design_effect / size)
        least = critical_value(size, alpha) / 2 / math.sqrt(effective_size(rate, se, size))
        if abs(rate - 0.5) - ndtri(POWER) * se >= least:
            return size
        size += 1 + size // 1_000


class Rate(NamedTuple):
    """A mean of scores between 0 and 1."""

    value: float
    se: float
    n_clusters: int
    # Where it is not one less than the clusters.
    degrees_of_freedom: int | None = None

    @classmethod
    def of(cls, scores: NDArray[np.float64], clusters: NDArray[np.intp]) -> "Rate":
        """As macros.sql has it. Empty scores are left out."""
        is_scored = ~np.isnan(scores)
        scores, clusters = scores[is_scored], clusters[is_scored]
        if not len(scores):
            return cls(math.nan, 0, 0)
        mean = float(scores.mean())
        residuals = np.bincount(np.unique(clusters, return_inverse=True)[1], scores - mean)
        size = len(residuals)
        se = math.sqrt(size / max(1, size - 1) * (residuals @ residuals)) / len(scores)
        return cls(min(1, max(0, round(mean, 12))), se, size)

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        size = effective_size(self.value, self.se, self.n_clusters)
        return wilson(self.value, size, critical_value(self._size_for_t, alpha))

    def p_value(self, against: float = 0.5) -> float:
        """It is under 0.05 exactly when the interval excludes `against`."""
        size = effective_size(self.value, self.se, self.n_clusters)
        if not (error := math.sqrt(against * (1 - against) / size)):
            return float(self.value == against)  # a true rate of 0 or 1 allows no other
        return p_of_t((self.value - against) / error, self._size_for_t)

    @property
    def _size_for_t(self) -> int:
        return self.n_clusters if self.degrees_of_freedom is None else self.degrees_of_freedom + 1
