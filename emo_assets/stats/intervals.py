"""95% intervals for a mean of scores between 0 and 1, clustered by dialogue.

They are Wilson intervals at an effective sample size. docs/methods.md gives their coverage.
"""

import math
from collections.abc import Sequence
from functools import cache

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


def p_value(rate: float, se: float, n_dialogues: int, against: float = 0.5) -> float:
    """It is under 0.05 exactly when the interval excludes `against`."""
    error = math.sqrt(against * (1 - against) / effective_size(rate, se, n_dialogues))
    return p_of_t((rate - against) / error, n_dialogues) if error else 1.0


def p_after_looks(p: float, look_alpha: float | None) -> float:
    """With `stop_early`, it is under 0.05 just when `p` is under the threshold of its look."""
    # An empty value of a DataFrame is NaN.
    return min(1, p * ALPHA / look_alpha) if look_alpha and not math.isnan(look_alpha) else p


def p_of_t(statistic: float, n_dialogues: int) -> float:
    return float(2 * stdtr(max(1, n_dialogues - 1), -abs(statistic)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for being one of these."""
    adjusted, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(adjusted)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1, p_values[index] * (len(adjusted) - rank)))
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
