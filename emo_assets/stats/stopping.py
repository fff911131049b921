"""When a pair has been judged enough: a group sequential test that spends its 5% as 0.05·t²."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtr

from emo_assets.stats.intervals import ALPHA, p_value
from emo_assets.study.entries import FIRST_LOOK

_EVENLY_SPACED_UP_TO = 56
_GRID_POINTS = 801
# A reader may look after every dialogue, which is far more often than a judge that stops early.
_FOR_ANY_NUMBER_OF_LOOKS = 4


def looks(n_dialogues: int) -> list[int]:
    """After how many dialogues the test is made."""
    if n_dialogues <= _EVENLY_SPACED_UP_TO:
        return [*range(FIRST_LOOK, n_dialogues, FIRST_LOOK), n_dialogues]
    doubled = (FIRST_LOOK * 2**n for n in range(n_dialogues.bit_length()))
    return [*(size for size in doubled if size < n_dialogues), n_dialogues]


@cache
def thresholds(n_dialogues: int) -> list[float]:
    """For each look, the p-value under which it decides. Lan and DeMets' boundaries."""
    # Where the summed scores of two equal models may stand, if no look has stopped them.
    places, chances = np.zeros(1), np.ones(1)
    found, before = [], 0.0
    for now in (size / n_dialogues for size in looks(n_dialogues)):
        step, low, bound = math.sqrt(now - before), 0.0, 10.0
        while bound - low > 1e-9:
            middle = (low + bound) / 2
            is_too_near = 2 * chances @ ndtr((places - middle) / step) > ALPHA * (
                now**2 - before**2
            )
            low, bound = (middle, bound) if is_too_near else (low, middle)
        found.append(round(float(2 * ndtr(-bound / math.sqrt(now))), 9))
        edges = np.linspace(-bound, bound, _GRID_POINTS)
        chances = np.diff(ndtr((edges[:, None] - places) / step), axis=0) @ chances
        places, before = (edges[1:] + edges[:-1]) / 2, now
    return found


def threshold_so_far(n_done: int, n_dialogues: int) -> float:
    """The p-value under which an unfinished study decides. Before the first look it cannot."""
    n_dialogues = max(n_done, n_dialogues)
    n_looks = sum(size <= n_done for size in looks(n_dialogues))
    return thresholds(n_dialogues)[n_looks - 1] / _FOR_ANY_NUMBER_OF_LOOKS if n_looks else 0


def p_so_far(dialogues: Sequence[Sequence[float]]) -> float:
    """Of each dialogue's unit scores. It is the p-value of `winrate_overall`."""
    scored = np.array([(sum(units), len(units)) for units in dialogues if units])
    if (size := len(scored)) < 2:
        return 1.0
    totals, counts = scored.T
    rate = totals.sum() / counts.sum()
    se = math.sqrt(size / (size - 1) * np.square(totals - rate * counts).sum()) / counts.sum()
    return p_value(float(rate), float(se), size)
