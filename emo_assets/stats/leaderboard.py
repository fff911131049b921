"""Bradley-Terry strengths, with sandwich intervals clustered by dialogue."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import evalica
import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit, softmax

from emo_assets.stats.intervals import PRIOR_VARIANCE, critical_value, p_of_t
from emo_assets.stats.outcomes import Codes, Floats

_ELO_PER_LOG_ODDS = 400 / np.log(10)


class Games(NamedTuple):
    """Each array has a value for each unit. Models and clusters are numbered from 0."""

    model: Codes
    opponent: Codes
    cluster: Codes
    won: Floats
    played: Floats


class Ratings:
    """Of models that comparisons link."""

    def __init__(self, games: Games, size: int) -> None:
        first, second, _, won, played = games
        clusters, cluster = np.unique(games.cluster, return_inverse=True)
        self.n_clusters = len(clusters)

        def by_pair(values: Floats) -> Floats:
            sums = np.bincount(first * size + second, values, size * size)
            return sums.astype(float).reshape(size, size)

        self.wins = wins = by_pair(won) + by_pair(played - won).T
        starts_cluster = np.zeros(len(won))
        starts_cluster[np.unique((cluster * size + first) * size + second, True)[1]] = 1
        meetings = by_pair(starts_cluster)
        verdicts_per_cluster = (wins + wins.T) / np.maximum(1, meetings + meetings.T)
        # With an unbeaten model or group, the likelihood has no maximum.
        self.is_unbounded = int(connected_components(wins > 1e-12, connection="strong")[0]) > 1
        fitted = wins + self.is_unbounded * verdicts_per_cluster / 2
        self.log_strength = _fit(fitted)

        chance = expit(self.log_strength[:, None] - self.log_strength)
        bread = np.linalg.pinv(_laplacian((fitted + fitted.T) * chance * chance.T), rcond=1e-12)
        residual = won - played * chance[first, second]
        places = (np.tile(cluster, 2), np.concatenate([first, second]))
        scores = coo_array((np.concatenate([residual, -residual]), places), (len(clusters), size))
        meat = (scores.T @ scores).toarray() * len(clusters) / max(1, len(clusters) - 1)
        prior = PRIOR_VARIANCE * _laplacian(verdicts_per_cluster**2)
        self.covariance = bread @ (meat + prior) @ bread

    def gap(self, one: int, other: int) -> tuple[float, float]:
        """In log strength, with its two-sided p-value."""
        gap = float(self.log_strength[one] - self.log_strength[other])
        error = self.error_of_gap(one, other)
        return gap, p_of_t(gap / error, self.n_clusters) if error > 3e-8 else 1

    def error_of_gap(self, one: int, other: int) -> float:
        spread = self.covariance
        return float(
            np.sqrt(max(0, spread[one, one] + spread[other, other] - 2 * spread[one, other]))
        )


def linked_groups(pairs: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The models that comparisons link, in alphabetical order."""
    links = np.array(list(pairs))
    models, codes = np.unique(links, return_inverse=True)
    matrix = coo_array((np.ones(len(links)), codes.reshape(-1, 2).T), (len(models),) * 2)
    count, components = connected_components(matrix, directed=False)
    return [models[components == component].tolist() for component in range(count)]


def shared_variants(variants: Mapping[tuple[str, str], Set[str]]) -> frozenset[str]:
    """Of each pair's variants in one group: those under which all of its models are linked."""
    n_models = len({model for pair in variants for model in pair})
    shared = set()
    for variant in set().union(*variants.values()):
        groups = linked_groups(pair for pair, own in variants.items() if variant in own)
        if len(groups[0]) == n_models:
            shared.add(variant)
    return frozenset(shared)


def leaderboard(matches: pd.DataFrame, settings: pd.DataFrame) -> Iterator[dict[str, Any]]:
    pin = settings["pin_ratings_to"].iloc[0]
    matches = matches.fillna({"variant": ""})
    for (judge, modality, axis), games in matches.groupby(["judge", "modality", "axis"]):
        variants = defaultdict(set)
        for *pair, variant in games[["model", "opponent", "variant"]].drop_duplicates().to_numpy():
            variants[tuple(pair)].add(variant)
        groups = linked_groups(variants)
        about = {"judge": judge, "modality": modality, "axis": axis}
        apart = (
            [f"the comparisons fall into {len(groups)} disconnected groups"] if groups[1:] else []
        )
        for component, models in enumerate(groups, 1):
            own = games[games["model"].isin(models)]
            shared = shared_variants({p: v for p, v in variants.items() if p[0] in models})
            warnings, ranked_on = list(apart), None
            if not shared:
                warnings.append("its models share no variant, so their inputs differ too")
            elif not own["variant"].isin(shared).all():
                own, ranked_on = own[own["variant"].isin(shared)], ", ".join(sorted(shared))
            ranked = list(_rank(own, models))
            for row, _ in ranked:
                row |= {"component": component, "variants": ranked_on}
            for row, cautions in _pinned(ranked, games, pin) if pin in models else ranked:
                yield row | about | {"warning": "; ".join(warnings + cautions) or None}


Ranked = tuple[dict[str, Any], list[str]]
_UNBOUNDED = "one tied dialogue was added per pair to keep ratings finite"


def _ratings_of(games: pd.DataFrame, models: list[str]) -> Ratings:
    names = pd.Index(models)
    sides = names.get_indexer(games["model"]), names.get_indexer(games["opponent"])
    counts = games["verdict_total"].to_numpy(float), games["n_verdicts"].to_numpy(float)
    return Ratings(Games(*sides, pd.factorize(games["cluster"])[0], *counts), len(models))


def _pinned(ranked: list[Ranked], games: pd.DataFrame, pin: str) -> Iterator[Ranked]:
    """Each is rated by its own matches with the pinned model, which no newcomer can change."""
    everyone = [row["model"] for row, _ in ranked]
    for row, cautions in ranked:
        models = [row["model"], pin]
        met = games[games["model"].isin(models) & games["opponent"].isin(models)]
        if row["model"] == pin:
            gap, margin, cautions = 0.0, 0.0, []
        else:
            rated = everyone if met.empty else models
            ratings = _ratings_of(games[games["model"].isin(rated)] if met.empty else met, rated)
            places = list(map(rated.index, models))
            gap = ratings.gap(*places)[0]
            margin = critical_value(ratings.n_clusters) * ratings.error_of_gap(*places)
            cautions = [_UNBOUNDED] if ratings.is_unbounded else []
        if row["model"] != pin and met.empty:
            cautions.append(f"{row['model']} has not met {pin}, so its rating may move")
        ends = {"rating": gap, "ci_low": gap - margin, "ci_high": gap + margin}
        row |= {name: 1000 + _ELO_PER_LOG_ODDS * value for name, value in ends.items()}
        yield row | {"pinned_to": pin, "variants": None}, cautions + _on_variants(games, met)


def _on_variants(games: pd.DataFrame, met: pd.DataFrame) -> list[str]:
    if met.empty or set(met["variant"]) == set(games["variant"]):
        return []
    return ["some models are rated on fewer variants, so their inputs differ too"]


def _rank(games: pd.DataFrame, models: list[str]) -> Iterator[Ranked]:
    size, ratings = len(models), _ratings_of(games, models)
    wins, covariance = ratings.wins, ratings.covariance
    strength = softmax(ratings.log_strength)
    critical = critical_value(ratings.n_clusters)
    top = int(ratings.log_strength.argmax())
    for index, model in enumerate(models):
        rating = 1000 + _ELO_PER_LOG_ODDS * ratings.log_strength[index]
        margin = critical * _ELO_PER_LOG_ODDS * np.sqrt(covariance[index, index])
        slope = (np.eye(size)[index] - strength) / (1 - strength[index])
        odds_margin = critical * np.sqrt(slope @ covariance @ slope)
        cautions = []
        if wins[:, index].sum() < 1e-12:
            cautions.append("unbeaten")
        if wins[index].sum() < 1e-12:
            cautions.append("never won")
        if ratings.is_unbounded:
            cautions.append(_UNBOUNDED)
        row = {
            "model": model,
            "strength": strength[index],
            "strength_low": expit(logit(strength[index]) - odds_margin),
            "strength_high": expit(logit(strength[index]) + odds_margin),
            "rating": rating,
            "ci_low": rating - margin,
            "ci_high": rating + margin,
            "p_behind_top": ratings.gap(top, index)[1],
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
