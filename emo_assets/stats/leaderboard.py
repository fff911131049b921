"""Bradley-Terry strengths, with sandwich intervals clustered by dialogue."""

from collections.abc import Iterator
from typing import Any

import evalica
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit, softmax

from emo_assets.stats.intervals import PRIOR_VARIANCE, critical_value, p_of_t

_ELO_PER_LOG_ODDS = 400 / np.log(10)
Floats = NDArray[np.float64]


def leaderboard(matches: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (judge, modality, axis), games in matches.groupby(["judge", "modality", "axis"]):
        models, first, second = _numbered(games)
        links = coo_array((np.ones(len(games)), (first, second)), (len(models),) * 2)
        count, components = connected_components(links, directed=False)
        apart = [f"the comparisons fall into {count} disconnected groups"] if count > 1 else []
        for component in range(count):
            for row, cautions in _rank(games[components[first] == component]):
                yield row | {
                    "judge": judge,
                    "modality": modality,
                    "axis": axis,
                    "component": component + 1,
                    "warning": "; ".join(apart + cautions) or None,
                }


def _numbered(games: pd.DataFrame) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
    codes, models = pd.factorize(pd.concat([games["model"], games["opponent"]]), sort=True)
    return list(models), codes[: len(games)], codes[len(games) :]


def _rank(games: pd.DataFrame) -> Iterator[tuple[dict[str, Any], list[str]]]:
    models, first, second = _numbered(games)
    size = len(models)
    dialogue, dialogues = pd.factorize(games["sample_id"])
    won, played = games["verdict_total"].to_numpy(float), games["n_verdicts"].to_numpy(float)

    def by_pair(values: Floats) -> Floats:
        return coo_array((values, (first, second)), (size, size)).toarray()

    wins = by_pair(won) + by_pair(played - won).T
    starts_dialogue = ~games.duplicated(["model", "opponent", "sample_id"]).to_numpy()
    meetings = by_pair(starts_dialogue.astype(float))
    verdicts_per_dialogue = (wins + wins.T) / np.maximum(1, meetings + meetings.T)
    # With an unbeaten model or group, the likelihood has no maximum.
    is_unbounded = int(connected_components(wins > 1e-12, connection="strong")[0]) > 1
    fitted = wins + is_unbounded * verdicts_per_dialogue / 2
    log_strength = _fit(fitted)

    chance = expit(log_strength[:, None] - log_strength)
    bread = np.linalg.pinv(_laplacian((fitted + fitted.T) * chance * chance.T), rcond=1e-12)
    residual = won - played * chance[first, second]
    places = (np.tile(dialogue, 2), np.concatenate([first, second]))
    scores = coo_array((np.concatenate([residual, -residual]), places), (len(dialogues), size))
    meat = (scores.T @ scores).toarray() * len(dialogues) / max(1, len(dialogues) - 1)
    covariance = bread @ (meat + PRIOR_VARIANCE * _laplacian(verdicts_per_dialogue**2)) @ bread

    strength = softmax(log_strength)
    critical = critical_value(len(dialogues))
    top = int(log_strength.argmax())
    for index, model in enumerate(models):
        gap = np.eye(size)[top] - np.eye(size)[index]
        gap_error = np.sqrt(gap @ covariance @ gap)
        rating = 1000 + _ELO_PER_LOG_ODDS * log_strength[index]
        margin = critical * _ELO_PER_LOG_ODDS * np.sqrt(covariance[index, index])
        slope = (np.eye(size)[index] - strength) / (1 - strength[index])
        odds_margin = critical * np.sqrt(slope @ covariance @ slope)
        cautions = []
        if wins[:, index].sum() < 1e-12:
            cautions.append("unbeaten")
        if wins[index].sum() < 1e-12:
            cautions.append("never won")
        if is_unbounded:
            cautions.append("one tied dialogue was added per pair to keep ratings finite")
        row = {
            "model": model,
            "strength": strength[index],
            "strength_low": expit(logit(strength[index]) - odds_margin),
            "strength_high": expit(logit(strength[index]) + odds_margin),
            "rating": rating,
            "ci_low": rating - margin,
            "ci_high": rating + margin,
            "p_behind_top": p_of_t(gap @ log_strength / gap_error, len(dialogues))
            if gap_error
            else 1,
            "n_verdicts": round(wins[index].sum() + wins[:, index].sum()),
        }
        yield row, cautions


def _fit(wins: Floats) -> Floats:
    """Centred log strengths."""
    winners, losers = np.nonzero(wins)
    result = evalica.bradley_terry(
        winners.tolist(),
        losers.tolist(),
        [evalica.Winner.X] * len(winners),
        weights=wins[winners, losers].tolist(),
        tolerance=1e-12,
        limit=100_000,
    )
    log_strength = np.log(result.scores.sort_index().to_numpy())
    return log_strength - log_strength.mean()


def _laplacian(weights: Floats) -> Floats:
    return np.diag(weights.sum(axis=1)) - weights
