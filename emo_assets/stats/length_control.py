"""Win rates at equal length, after AlpacaEval's length-controlled win rate.

log-odds = a term per pair + a ridge-penalised term per dialogue
           + one slope for the judge × tanh(length difference / its deviation in the pair)
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, log_expit

from emo_assets.stats.intervals import interval_high, interval_low

DIALOGUE_RIDGE = 1.0
# Only enough to keep the fit finite when a model wins everything, or length decides everything.
WEAK_RIDGE = 1e-3
LEAST_OVERLAP = 0.1
Floats = NDArray[np.float64]


def length_controlled(matches: pd.DataFrame) -> Iterator[dict[str, Any]]:
    measured = matches.dropna(subset=["model_length", "opponent_length"])
    for (judge, modality, axis), units in measured.groupby(["judge", "modality", "axis"]):
        unit = "seconds" if modality == "audio" else "characters"
        for row in _control(units):
            yield row | {"judge": judge, "modality": modality, "axis": axis, "length_unit": unit}


def length_controlled_between_variants(outcomes: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """The same of each model against itself, whose variants are then `model` and `opponent`."""
    own = outcomes.dropna(subset=["subject", "answered"]).rename(columns={"answered": "score"})
    for subject, units in own.groupby("subject"):
        yield from (row | {"subject": subject} for row in length_controlled(units))


def _control(units: pd.DataFrame) -> Iterator[dict[str, Any]]:
    pair, pairs = pd.MultiIndex.from_frame(units[["model", "opponent"]]).factorize()
    dialogue, dialogues = pd.factorize(units["cluster"])
    score = units["score"].to_numpy(float)
    difference = units["model_length"] - units["opponent_length"]
    deviation = difference.groupby(pair).transform("std").fillna(0).to_numpy()
    gap = difference.to_numpy(float)
    length = np.where(deviation > 1e-9, np.tanh(gap / np.maximum(deviation, 1e-9)), np.sign(gap))

    by_pair, by_dialogue = _indicator(pair, len(pairs)), _indicator(dialogue, len(dialogues))
    fit = _Fit(sparse.hstack([by_pair, length[:, None]]).tocsr(), _dialogue_terms(units), score)
    equal_length = sparse.hstack([by_pair, np.zeros((len(units), 1))]).tocsr()
    predicted = expit(equal_length @ fit.main + fit.nuisance_design @ fit.nuisance)
    counts = np.bincount(pair)
    rates = np.bincount(pair, predicted) / counts

    # Each dialogue's influence on each rate: directly, and through the fitted terms.
    to_mean = by_pair @ sparse.diags_array(1 / counts)
    sensitivity = sparse.diags_array(predicted * (1 - predicted)) @ to_mean
    direct = by_dialogue.T @ sparse.diags_array(predicted - rates[pair]) @ to_mean
    influence = direct.toarray() + fit.influence(by_dialogue, equal_length, sensitivity)
    sizes = ((by_dialogue.T @ by_pair) > 0).sum(axis=0)
    errors = np.sqrt(np.square(influence).sum(axis=0) * sizes / np.maximum(1, sizes - 1))

    raw = np.bincount(pair, score) / counts
    longer, shorter = np.bincount(pair, gap > 0), np.bincount(pair, gap < 0)
    for k, (model, opponent) in enumerate(pairs):
        share = longer[k] / (longer[k] + shorter[k]) if longer[k] + shorter[k] else 0.5
        overlaps = max(longer[k], shorter[k]) <= (1 - LEAST_OVERLAP) * counts[k]
        for names, flip in (((model, opponent), 0), ((opponent, model), 1)):
            rate = abs(flip - rates[k])
            yield {
                "model": names[0],
                "opponent": names[1],
                "n_samples": int(sizes[k]),
                "winrate": rate,
                "ci_low": interval_low(rate, errors[k], sizes[k]),
                "ci_high": interval_high(rate, errors[k], sizes[k]),
                "raw_winrate": abs(flip - raw[k]),
                "share_longer": abs(flip - share),
                "length_slope": fit.main[-1],
                "warning": None if overlaps else "the lengths barely overlap: an extrapolation",
            }


def _indicator(codes: NDArray[np.intp], size: int, values: Any = 1.0) -> sparse.csr_array:
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)) * values, (rows, codes)), (len(codes), size))


def _dialogue_terms(units: pd.DataFrame) -> sparse.csr_array:
    """How well the anchor did on each dialogue. A pair's anchor is the one with more opponents.

    Between equals the term would have no side to belong to, so it is left out.
    """
    opponents = units[["model", "opponent"]].drop_duplicates().stack().value_counts()
    side = np.sign(units["model"].map(opponents) - units["opponent"].map(opponents)).to_numpy()
    anchor = np.where(side > 0, units["model"], units["opponent"])
    codes, terms = pd.MultiIndex.from_arrays([anchor, units["sample_id"]]).factorize()
    return _indicator(codes, len(terms), side)


def _scaled(matrix: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    """Each column times its factor."""
    scaled = matrix.data * factors[matrix.indices]
    return sparse.csr_array((scaled, matrix.indices, matrix.indptr), matrix.shape)


class _Fit:
    """Penalised logistic regression on soft scores, by Newton's method.

    Each row has one nuisance term, so their block of the Hessian is diagonal and is solved out.
    That keeps thousands of dialogue terms cheap, which a general solver does not.
    """

    def __init__(self, design: sparse.csr_array, nuisance: sparse.csr_array, score: Floats) -> None:
        self.design, self.nuisance_design, self._score = design, nuisance, score
        self.main, self.nuisance = np.zeros(design.shape[1]), np.zeros(nuisance.shape[1])
        self._design_t, nuisance_t = design.T.tocsr(), nuisance.T.tocsr()
        self._nuisance_squares = nuisance_t.power(2)
        for _ in range(200):
            self._linearise()
            own = (nuisance_t @ self._residual - DIALOGUE_RIDGE * self.nuisance) / self._diagonal
            gradient = self._design_t @ self._residual - WEAK_RIDGE * self.main - self._cross @ own
            step = np.linalg.solve(self._hessian, gradient)
            nuisance_step = own - (self._cross.T @ step) / self._diagonal
            if max(np.abs(step).max(), np.abs(nuisance_step).max()) < 1e-7:
                break
            scale, before = 1.0, self._loss(self.main, self.nuisance) + 1e-9
            while (
                self._loss(self.main + scale * step, self.nuisance + scale * nuisance_step) > before
            ):
                scale /= 2
            self.main = self.main + scale * step
            self.nuisance = self.nuisance + scale * nuisance_step

    def influence(
        self, by_dialogue: sparse.csr_array, design: sparse.csr_array, sensitivity: sparse.csr_array
    ) -> Floats:
        """Dialogues × statistics, for statistics of the log-odds under another `design`."""
        through_nuisance = sparse.diags_array(1 / self._diagonal) @ self.nuisance_design.T
        gradient = design.T @ sensitivity - self._cross @ (through_nuisance @ sensitivity)
        scores = by_dialogue.T @ sparse.diags_array(self._residual) @ self.design
        return scores @ np.linalg.solve(self._hessian, gradient.toarray())

    def _log_odds(self, main: Floats, nuisance: Floats) -> Floats:
        return self.design @ main + self.nuisance_design @ nuisance

    def _loss(self, main: Floats, nuisance: Floats) -> float:
        odds = self._log_odds(main, nuisance)
        fit = self._score @ log_expit(odds) + (1 - self._score) @ log_expit(-odds)
        return (WEAK_RIDGE * main @ main + DIALOGUE_RIDGE * nuisance @ nuisance) / 2 - fit

    def _linearise(self) -> None:
        chance = expit(self._log_odds(self.main, self.nuisance))
        self._residual = self._score - chance
        weight = chance * (1 - chance)
        weighted = _scaled(self._design_t, weight)
        self._cross = weighted @ self.nuisance_design
        self._diagonal = self._nuisance_squares @ weight + DIALOGUE_RIDGE
        solved_out = _scaled(self._cross, 1 / self._diagonal) @ self._cross.T
        ridge = WEAK_RIDGE * np.eye(len(self.main))
        self._hessian = (weighted @ self.design).toarray() - solved_out.toarray() + ridge
