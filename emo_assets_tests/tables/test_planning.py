"""How large a study must be, and ratings that stay put."""

import json
import random

import pytest

from emo_assets_tests.lab import bundled_dialogues
from emo_assets_tests.tables.planted import matches
from emo_assets_tests.tables.simulation import planned_power

RATINGS = "SELECT model, rating, ci_low, ci_high FROM leaderboard WHERE model <> 'd' ORDER BY model"


def detecting(lab):
    rows = json.loads(lab.cli("plan", "--detect", 0.6, "--format", "json").stdout)
    return {row["entry"]: row for row in rows}


def test_the_plan_to_detect_has_dialogues_calls_and_dollars_and_learns_from_a_pilot(lab):
    lab.pool = bundled_dialogues(24)
    lab.model("good")
    lab.judge("random", prices={"text_in": 1, "text_out": 1})
    before = detecting(lab)["judges.random"]
    assert before["calls"] == 2 * before["dialogues"] and lab.endpoint.take() == []
    lab.run()
    lab.cli("report")
    after = detecting(lab)["judges.random"]
    # Its two orders are two coins, so a dialogue has half the variance of one.
    assert 0.4 < after["dialogues"] / before["dialogues"] < 0.9
    assert after["calls"] == 2 * (after["dialogues"] - 24)
    assert after["usd"] == pytest.approx(after["calls"] * 110e-6, abs=0.01)


@pytest.mark.opt_in
def test_a_study_of_the_planned_size_decides_about_four_times_in_five():
    n_found, _ = planned_power(range(30), 0.7, correlation=0.5, n_pilot=30)
    assert n_found >= 21


def test_pinned_ratings_stay_put_when_a_model_joins(lab):
    chance = random.Random(0)
    lab.settings = {"data_dir": "data", "pin_ratings_to": "a"}
    for pair, rate in (("ba", 0.7), ("ca", 0.4), ("bc", 0.6)):
        lab.verdicts(matches(chance, "j", *pair, rate))
    before = lab.values(RATINGS)
    lab.verdicts(
        row for own in "abc" for row in matches(chance, "j", "d", own, 0.9 if own == "b" else 0.3)
    )
    assert lab.values(RATINGS) == before and before[0] == ("a", 1000, 1000, 1000)
