"""95% intervals for a mean of scores between 0 and 1, clustered by dialogue.

They are Wilson intervals at an effective sample size. docs/methods.md gives their coverage.
"""

import math

from scipy.special import ndtri, stdtr, stdtrit

# Variance added as if from one more dialogue. Without it, a few dialogues that happen to
# agree would give an interval of no width.
PRIOR_VARIANCE = 0.15
POWER = 0.8


def critical_value(n_dialogues: int) -> float:
    return float(stdtrit(max(1, n_dialogues - 1), 0.975))


def effective_size(rate: float, se: float, n_dialogues: int) -> float:
    """At a rate of 0 or 1, and for one dialogue, this is the number of dialogues."""
    if n_dialogues < 2:
        return 1
    if_each_were_one_coin = n_dialogues * rate * (1 - rate) + PRIOR_VARIANCE
    return n_dialogues * if_each_were_one_coin / ((n_dialogues * se) ** 2 + PRIOR_VARIANCE)


def interval_low(rate: float, se: float, n_dialogues: int) -> float:
    weight = critical_value(n_dialogues) ** 2 / effective_size(rate, se, n_dialogues)
    spread = math.sqrt(weight * max(0, rate * (1 - rate)) + weight**2 / 4)
    return max(0.0, round((rate + weight / 2 - spread) / (1 + weight), 10))


def interval_high(rate: float, se: float, n_dialogues: int) -> float:
    return round(1 - interval_low(1 - rate, se, n_dialogues), 10)


def p_value(rate: float, se: float, n_dialogues: int) -> float:
    """Against 0.5. It is under 0.05 exactly when the interval excludes 0.5."""
    statistic = 2 * abs(rate - 0.5) * math.sqrt(effective_size(rate, se, n_dialogues))
    return float(2 * stdtr(max(1, n_dialogues - 1), -statistic))


def more_dialogues(rate: float, se: float, n_dialogues: int) -> int | None:
    """How many more would tell this rate from 0.5, were it the true one."""
    if abs(rate - 0.5) < 1e-6:
        return None
    variance = n_dialogues * 0.25 / effective_size(rate, se, n_dialogues)
    needed = variance * ((ndtri(0.975) + ndtri(POWER)) / (rate - 0.5)) ** 2
    # The 2 corrects the normal formula for a t test.
    return max(1, math.ceil(needed) + 2 - n_dialogues)
