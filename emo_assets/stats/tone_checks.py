"""Whether the tones of some speech can be told apart by five acoustic measures, and by which."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from emo_assets.stats.intervals import ALPHA, holm

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# About the least difference that a listener notices in speech: in semitones, in dB, and 5%.
AUDIBLE_STEPS = {
    "pitch": 1.0,
    "pitch_range": 2.0,
    "level": 1.0,
    "spectral_balance": 1.0,
    "rate": math.log(1.05),
}
# Pitch trackers disagree on it, so it never makes tones separable by itself.
_UNRELIABLE = "pitch_range"
_N_PERMUTATIONS = 499
_LEAST_OF_A_TONE = 3
# More clips than this would only take longer.
_MOST_CLIPS = 1_200


def tone_checks(features: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (model, task, variant), clips in features.groupby(["model", "task", "variant"]):
        row = {"model": model, "task": task, "variant": variant}
        usable = clips[clips.groupby("tone")["tone"].transform("size") >= _LEAST_OF_A_TONE]
        if usable["tone"].nunique() < 2:
            yield row | {"n_sets": clips["set_id"].nunique()}
        else:
            yield row | _checked(_sample_of(usable))


def _sample_of(clips: pd.DataFrame) -> pd.DataFrame:
    sets = clips["set_id"].unique()
    most = _MOST_CLIPS * len(sets) // len(clips)
    return clips[clips["set_id"].isin(np.random.default_rng(0).permutation(sets)[:most])]


def _checked(clips: pd.DataFrame) -> dict[str, Any]:
    is_crossed, measures = bool(clips["is_crossed"].iloc[0]), clips[list(AUDIBLE_STEPS)]
    tone, tones = pd.factorize(clips["tone"], sort=True)
    n_sets = clips["set_id"].nunique()
    # Centring on the set takes the speaker and the words out.
    centre = measures.groupby(clips["set_id"]).transform("mean") if is_crossed else measures.mean()
    steps = ((measures - centre) / pd.Series(AUDIBLE_STEPS)).fillna(0).to_numpy(float)
    shuffles = _shuffles(tone, n_sets if is_crossed else 1)
    accuracies, spreads = _fits(steps, shuffles, len(tones), is_crossed)
    p_value = _share_at_least_first(accuracies)
    by_measure = holm([_share_at_least_first(column) for column in spreads.T])
    means = pd.DataFrame(steps).groupby(tone).mean()
    separating = []
    for name, p, gap in zip(AUDIBLE_STEPS, by_measure, means.max() - means.min(), strict=True):
        if p < ALPHA and gap >= 1:
            separating.append(name)
    return {
        "n_sets": n_sets,
        "accuracy": accuracies[0],
        "chance": 1 / len(tones),
        "p_value": p_value,
        "is_separable": p_value < ALPHA and bool(set(separating) - {_UNRELIABLE}),
        "separated_by": separating,
    }


def _shuffles(tone: Codes, n_blocks: int) -> Codes:
    """The true tones, and then others that are permuted within each block."""
    blocks = np.tile(tone.reshape(n_blocks, -1), (_N_PERMUTATIONS, 1, 1))
    shuffled = np.random.default_rng(0).permuted(blocks, axis=2)
    return np.vstack([tone, shuffled.reshape(_N_PERMUTATIONS, -1)])


def _fits(steps: Floats, shuffles: Codes, n_tones: int, is_crossed: bool) -> tuple[Floats, Floats]:
    """For each shuffle: the accuracy of the nearest mean, and each measure's spread between tones.

    A clip's own set is left out of the means.
    """
    # Whitened, with a floor far under an audible step, so that rounding is no signal.
    covariance = np.cov(steps.T) + 0.01 * np.eye(steps.shape[1])
    points = steps @ np.linalg.cholesky(np.linalg.inv(covariance))
    accuracies, spreads = [], []
    for tone in shuffles:
        is_of = np.eye(n_tones)[tone]
        sizes = is_of.sum(axis=0)
        own = is_of[:, :, None] * points[:, None, :]
        if is_crossed:
            own = own.reshape(-1, n_tones, *own.shape[1:]).sum(axis=1).repeat(n_tones, axis=0)
        n_left = np.maximum(1, sizes - (np.ones_like(is_of) if is_crossed else is_of))
        means = (is_of.T @ points - own) / n_left[:, :, None]
        distances = np.square(points[:, None, :] - means).sum(axis=2).round(9)
        accuracies.append(np.mean(distances.argmin(axis=1) == tone))
        spreads.append((np.square(is_of.T @ steps) / sizes[:, None]).sum(axis=0))
    return np.array(accuracies), np.array(spreads)


def _share_at_least_first(values: Floats) -> float:
    return float(np.mean(values >= values[0] - 1e-9))
