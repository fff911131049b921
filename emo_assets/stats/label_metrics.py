"""Unweighted average recall, and macro and weighted F1, with intervals clustered by dialogue."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from emo_assets.stats.intervals import critical_value, effective_size, wilson

Counts = NDArray[np.float64]


def label_metrics(labels: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (model, variant), group in labels.groupby(["model", "variant"]):
        by_cluster = counts_of(group)
        row = {"model": model, "variant": variant, "n_categories": by_cluster.shape[-1]}
        for name, (value, low, high) in estimates(by_cluster).items():
            row |= {name: value, f"{name}_ci_low": low, f"{name}_ci_high": high}
        yield row


def counts_of(labels: pd.DataFrame) -> Counts:
    """By cluster and true category: right answers, dialogues, and times that it was named."""
    cluster, clusters = pd.factorize(labels["cluster"])
    true, categories = pd.factorize(labels["category"])
    named, weight = categories.get_indexer(labels["counted_as"]), labels["weight"].to_numpy(float)
    counts = np.zeros((3, len(clusters), len(categories)))
    np.add.at(counts[0], (cluster, true), weight * labels["correct"].to_numpy(float))
    np.add.at(counts[1], (cluster, true), weight)
    np.add.at(counts[2], (cluster[named >= 0], named[named >= 0]), weight[named >= 0])
    return counts


def estimates(by_cluster: Counts) -> dict[str, tuple[float, float, float]]:
    """Wilson intervals, as for a rate, at the standard error from leaving out each cluster."""
    size, total = by_cluster.shape[1], by_cluster.sum(axis=1, keepdims=True)
    rest = total - by_cluster
    # A category that lies in one cluster alone keeps its value there.
    rest = np.where(rest[1] > 1e-9, rest, total)
    # A rare category weighs as much as any in a plain mean, even if its few answers all agree.
    most_for_a_mean = total.shape[-1] ** 2 / float(np.sum(1 / total[1]))
    found, left_out = {}, _metrics(*rest)
    for name, whole in _metrics(*total).items():
        value, se = float(whole[0]), math.sqrt((size - 1) * left_out[name].var())
        effective = effective_size(value, se, size)
        if name != "weighted_f1":
            effective = min(effective, most_for_a_mean)
        found[name] = value, *wilson(value, effective, critical_value(size))
    return found


def _metrics(right: Counts, true: Counts, named: Counts) -> dict[str, Counts]:
    f1 = 2 * right / (true + named)
    return {
        "uar": (right / true).mean(axis=1),
        "macro_f1": f1.mean(axis=1),
        "weighted_f1": (f1 * true).sum(axis=1) / true.sum(axis=1),
    }
