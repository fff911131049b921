import random

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from emo_assets.stats.corrected import correct
from emo_assets.stats.rater_agreement import agreement
from emo_assets_tests.tables.planted import matches


def votes_of(scores, raters=None):
    """One on each dialogue, from the first on."""
    dialogues = dict.fromkeys(("cluster", "unit"), range(len(scores)))
    return pd.DataFrame(dialogues | {"is_first": True, "rater": raters, "score": 1.0 * scores})


def corrected_coverage(rate, n_dialogues, n_voted, studies=1500):
    """The judge leans to one model, on 4 variants a dialogue. People vote on one of them."""
    generator, covered = np.random.default_rng([n_dialogues, n_voted]), np.zeros(2)
    for _ in range(studies):
        latent = (
            np.sqrt(0.5) * generator.normal(size=(n_dialogues, 5)) @ np.r_[[[1] * 4], np.eye(4)]
        )
        judged = (latent + generator.normal(-0.5, 0.6, latent.shape) < ndtri(rate)).mean(axis=1)
        row = correct(pd.Series(judged), votes_of(latent[:n_voted, 0] < ndtri(rate)))
        own_margin = 2 * judged.std() / np.sqrt(n_dialogues)
        covered += row["ci_low"] <= rate <= row["ci_high"], abs(judged.mean() - rate) < own_margin
    return covered / studies


@pytest.mark.parametrize("study", [(0.6, 56, 20), (0.5, 56, 56), (0.75, 1232, 60)])
@pytest.mark.opt_in
def test_the_corrected_interval_covers_where_a_biased_judges_own_does_not(study):
    corrected, judges_own = corrected_coverage(*study)
    assert 0.93 <= corrected <= 0.98 and judges_own < 0.5


def coverage_over_raters(spread, n_raters=3, n_each=40, studies=400, are_named=True):
    """Of all people's rate of 0.55, by raters whose own rates spread around it."""
    generator, covered = np.random.default_rng(n_raters), 0
    raters = np.arange(n_raters).repeat(n_each)
    for _ in range(studies):
        own_rates = 0.55 + spread * generator.normal(size=n_raters)
        merit = generator.random(len(raters))
        judged = pd.Series(1.0 * (merit + generator.normal(0, 0.3, len(raters)) < 0.7))
        row = correct(judged, votes_of(merit < own_rates[raters], raters if are_named else None))
        covered += row["ci_low"] <= 0.55 <= row["ci_high"]
    return covered / studies


def test_the_corrected_interval_allows_for_raters_who_differ():
    assert coverage_over_raters(0.11) >= 0.93
    assert coverage_over_raters(0.11, are_named=False) < 0.87


def test_with_few_votes_it_says_how_many_more():
    row = correct(pd.Series(np.ones(56)), votes_of(np.ones(7)))
    assert row["n_more_needed"] == 3 and "winrate" not in row


def alpha_coverage(studies=200):
    """Each of 3 raters gives the true side 4 times in 5, so alpha is 0.36."""
    generator, covered = np.random.default_rng(0), 0
    place = pd.MultiIndex.from_product(
        [range(30), [*"uv"], [*"xyz"]], names=["sample_id", "variant", "rater"]
    )
    units = place.to_frame(index=False).assign(model="a", opponent="b")
    units["cluster"] = units["sample_id"]
    for _ in range(studies):
        truth = generator.choice([-1, 1], 30).repeat(6)
        row = agreement(units.assign(outcome=truth * generator.choice([1, -1], 180, p=[0.8, 0.2])))
        covered += row["ci_low"] <= 0.36 <= row["ci_high"]
    return covered / studies


def test_the_interval_of_alpha_covers():
    assert 0.92 <= alpha_coverage() <= 0.99


def test_steady_raters_who_differ_in_taste_are_not_distrusted(lab):
    lab.settings = {"data_dir": "data"}
    one, other = (
        list(matches(random.Random(0), "people", "a", "b", rate, 40, rater=name))
        for name, rate in (("x", 1), ("y", 0))
    )
    lab.verdicts(
        rows[2 * n + (n + turn) % 2] for turn, rows in enumerate((one, other)) for n in range(40)
    )
    assert lab.values("SELECT standing FROM judge_trust") == ["unclear"]
    assert lab.values("SELECT n_raters, n_units, alpha < 0 FROM rater_agreement") == [(2, 40, True)]
