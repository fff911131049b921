"""Published results, reproduced through `emo import verdicts`."""

import csv

import pytest

from emo_assets_tests.lab import REFERENCE, needs_reference

pytestmark = needs_reference


def imported(lab, name):
    lab.settings = {"data_dir": "data"}
    assert lab.cli("import", "verdicts", REFERENCE / f"{name}.csv").exit_code == 0
    with (REFERENCE / f"{name}.expected.csv").open() as file:
        return list(csv.DictReader(file))


def keyed(rows, *names):
    return {tuple(row.get(name, "") for name in names): row for row in rows}


def test_the_reference_studys_40_rates(lab):
    expected = imported(lab, "audio_study")
    key = ("model", "opponent", "variant", "axis")
    found = keyed(lab.table("FROM winrate_overall") + lab.table("FROM winrate_by_variant"), *key)
    assert len(expected) == 40
    for place, row in keyed(expected, *key).items():
        assert found[place]["n_verdicts"] == int(row["n_verdicts"])
        assert found[place]["verdict_winrate"] == pytest.approx(
            float(row["verdict_winrate"]), abs=5.01e-4
        )
    sql = "SELECT n_errors, round(consistency, 3) FROM judge_consistency WHERE axis = 'overall'"
    assert lab.values(sql) == [(28, 0.638)]


def test_speakbench_and_its_judge_that_prefers_the_first_of_two_equal_clips(lab):
    expected = imported(lab, "speakbench")
    key = ("judge", "model", "opponent")
    found = keyed(lab.table("FROM winrate_overall"), *key)
    assert len(found) == 2 * len(expected)
    for place, row in keyed(expected, *key).items():
        assert found[place]["n_samples"] == int(row["n_samples"])
        assert found[place]["winrate"] == pytest.approx(float(row["winrate"]), abs=1e-9)
    [(judge, n, first)] = lab.values(
        "SELECT judge, count(*), count(*) FILTER (verdict = '1') FROM verdicts "
        "WHERE control = 'self' AND judge LIKE '%quality%' GROUP BY judge"
    )
    assert (n, first) == (162, 100)
    [trust] = lab.table(f"FROM judge_trust WHERE judge = '{judge}'")
    assert trust["trusted"] is False and "self" in trust["reason"]


def test_alpaca_eval_with_errors_and_length_control(lab):
    expected = imported(lab, "alpaca_eval")
    plain = keyed(lab.table("FROM winrate_overall"), "model", "opponent")
    controlled = keyed(lab.table("FROM winrate_length_controlled"), "model", "opponent")
    assert len(expected) == 6
    for pair, row in keyed(expected, "model", "opponent").items():
        assert plain[pair]["winrate"] == pytest.approx(float(row["winrate"]), abs=1e-6)
        assert plain[pair]["se"] == pytest.approx(float(row["se"]), abs=1e-6)
        assert controlled[pair]["winrate"] == pytest.approx(
            float(row["length_controlled"]), abs=0.04
        )


def test_bradley_terry_strengths(lab):
    expected = {row["model"]: float(row["strength"]) for row in imported(lab, "llmfao")}
    assert dict(lab.values("SELECT model, strength FROM leaderboard")) == pytest.approx(
        expected, abs=1e-4
    )


def test_arenas_corrected_win_rates(lab):
    expected = imported(lab, "arena")
    found = keyed(lab.table("FROM winrate_corrected"), "model", "opponent")
    assert len(expected) == 10
    for pair, row in keyed(expected, "model", "opponent").items():
        wanted = [float(row[name]) for name in ("corrected", "ci_low", "ci_high")]
        got = [found[pair][name] for name in ("winrate", "ci_low", "ci_high")]
        assert got == pytest.approx(wanted, abs=1e-6)
