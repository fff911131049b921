import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score

from emo_assets.stats.label_metrics import counts_of, estimates
from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import CATEGORIES


def by_scikit_learn(true, named):
    labels = sorted(set(true))
    return {
        "uar": recall_score(true, named, labels=labels, average="macro"),
        "macro_f1": f1_score(true, named, labels=labels, average="macro"),
        "weighted_f1": f1_score(true, named, labels=labels, average="weighted"),
    }


def test_the_table_equals_scikit_learn_and_cluster_by_widens_every_interval(lab):
    true = [CATEGORIES[n] for n in (0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3) * 2]
    # One actor is mostly understood, and the other is not.
    named = [*true[:11], "몰라", *["기쁨"] * 2, *["분노"] * 8, "정", "중립"]
    lab.pool = [
        {"id": n, "category": label, "actor": n // 12, "turns": [f"말 {n}.", f"답 {n}"]}
        for n, label in enumerate(true)
    ]
    lab.settings["tasks"] = ["classify", "respond"]
    lab.model("good")
    lab.judge("faithful")

    def answer(call):
        if call.model == "good" and "감정은" in call.text:
            return completion(next(own for n, own in enumerate(named) if f"말 {n}." in call.text))

    lab.endpoint.override = answer
    lab.run()
    ends = "ci_high - ci_low"
    widths = f"""
        SELECT
            {ends}, uar_ci_high - uar_ci_low, macro_f1_ci_high - macro_f1_ci_low,
            weighted_f1_ci_high - weighted_f1_ci_low,
            (SELECT max({ends}) FROM winrate_overall), (SELECT max({ends}) FROM leaderboard),
            (SELECT max({ends}) FROM category_recall WHERE category = '기쁨'),
            (SELECT max(unit_ci_high - unit_ci_low) FROM judge_controls), COLUMNS('^(uar|.*_f1)$')
        FROM accuracy
    """
    [alone] = lab.values(widths)
    expected = by_scikit_learn(true, named)
    assert alone[-3:] == pytest.approx([expected[n] for n in ("macro_f1", "uar", "weighted_f1")])
    lab.settings["cluster_by"] = "Actor"
    [clustered] = lab.values(widths)
    assert clustered[-3:] == alone[-3:]
    assert all(wide > narrow for wide, narrow in zip(clustered[:-3], alone[:-3], strict=True))
    sentences = lab.values("SELECT sentence FROM findings WHERE kind IN ('pair', 'accuracy')")
    assert all("24 dialogues, in 2 clusters by Actor" in sentence for sentence in sentences)


def drawn(rng, shares, n_clusters, size):
    """Some clusters are harder than others."""
    cluster = np.repeat(np.arange(n_clusters), size)
    true = rng.choice(len(shares), len(cluster), p=shares)
    is_right = rng.random(len(cluster)) < rng.beta(3, 2, n_clusters)[cluster]
    named = np.where(is_right, true, rng.choice(len(shares), len(cluster), p=shares))
    columns = {"cluster": cluster, "category": true, "counted_as": named, "correct": named == true}
    return pd.DataFrame(columns | {"weight": 1.0})


@pytest.mark.parametrize(
    ("shares", "n_clusters", "size"),
    [([1 / 6] * 6, 56, 1), ([0.5, 0.25, 0.15, 0.05, 0.05], 30, 10), ([0.25] * 4, 8, 12)],
)
def test_the_intervals_cover(shares, n_clusters, size, n_studies=300):
    rng = np.random.default_rng(0)
    everyone = drawn(rng, shares, 100_000, 1)
    truth = by_scikit_learn(everyone["category"], everyone["counted_as"])
    found = [estimates(counts_of(drawn(rng, shares, n_clusters, size))) for _ in range(n_studies)]
    for name, value in truth.items():
        assert np.mean([own[name][1] <= value <= own[name][2] for own in found]) >= 0.92
