"""Verdicts with a planted truth, through the SQL and the fits."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emo_assets_tests.lab import Lab


def load(lab, rows, **settings):
    lab.settings = {"data_dir": "data"} | settings
    lab.save()
    file = lab.folder / "verdicts.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    assert lab.cli("import", "verdicts", file).exit_code == 0
    return lab


def verdict(sample, first, second, outcome, **extra):
    return {
        "sample_id": sample,
        "first_model": first,
        "second_model": second,
        "verdict": outcome,
    } | extra


def draw(generator, chance):
    return "1" if generator.random() < chance else "2"


VERDICTS = st.lists(
    st.builds(
        lambda sample, models, outcome, variant: verdict(
            sample, *models[:2], outcome, variant=variant
        ),
        st.integers(1, 4),
        st.permutations("abc"),
        st.sampled_from(["1", "2", "tie", ""]),
        st.sampled_from(["text-bare", "image-bare"]),
    ),
    min_size=8,
    max_size=60,
)


@pytest.mark.opt_in
@settings(max_examples=6)
@given(VERDICTS)
def test_swapping_the_orders_changes_nothing_and_a_pairs_rates_sum_to_1(
    module_lab, tmp_path_factory, rows
):
    flipped = {"1": "2", "2": "1"}
    swapped = [
        row
        | {"judge": "swapped", "verdict": flipped.get(row["verdict"], row["verdict"])}
        | {"first_model": row["second_model"], "second_model": row["first_model"]}
        for row in rows
    ]
    lab = load(Lab(tmp_path_factory.mktemp("study"), module_lab.endpoint), rows + swapped)
    for table in ("winrate_overall", "winrate_by_variant", "leaderboard"):
        own, other = (
            lab.table(f"SELECT * EXCLUDE (judge) FROM {table} WHERE judge = '{judge}' ORDER BY ALL")
            for judge in ("imported", "swapped")
        )
        assert own == [pytest.approx(row) for row in other]
    rates = {
        (a, b): r for a, b, r in lab.values("SELECT model, opponent, winrate FROM winrate_overall")
    }
    assert all(rate + rates[b, a] == pytest.approx(1) for (a, b), rate in rates.items())


def test_the_definitions_on_a_case_worked_by_hand(lab):
    rows = [verdict(1, "a", "b", "1"), verdict(1, "b", "a", "tie")]
    rows += [verdict(2, "a", "b", "2"), verdict(2, "b", "a", "")]
    rows += [verdict(3, "a", "b", ""), verdict(3, "b", "a", "")]
    [row] = load(lab, rows).table("FROM winrate_overall WHERE model = 'a'")
    expected = {
        "n_units": 2,
        "n_verdicts": 3,
        "winrate": 0.375,
        "verdict_winrate": 0.5,
        "se": 0.375,
    }
    expected |= {"n_missing": 2, "if_missing_lost": 0.75 / 3, "if_missing_won": 2.25 / 3}
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert lab.values("SELECT n_errors, consistency FROM judge_consistency") == [(3, 0)]
    assert lab.values("SELECT more_dialogues > 20 FROM sample_size") == [True, True]


def test_copies_of_a_dialogue_do_not_shrink_its_standard_error(lab):
    rows = [verdict(n, "a", "b", "12"[n % 3 == 0], judge="once") for n in range(30)]
    copies = [row | {"judge": "fourfold", "variant": v} for row in rows for v in "wxyz"]
    assert (
        len(load(lab, rows + copies).values("SELECT DISTINCT round(se, 9) FROM winrate_overall"))
        == 1
    )


def test_the_leaderboard_copes_with_an_unbeaten_model_and_separate_groups(lab):
    rows = [verdict(n, "top", "mid", "1") for n in range(20)]
    rows += [verdict(n, "mid", "low", "112"[n % 3]) for n in range(20)]
    rows += [verdict(n, "x", "y", "12"[n % 2]) for n in range(20)]
    board = {row["model"]: row for row in load(lab, rows).table("FROM leaderboard")}
    assert board["top"]["rating"] > board["mid"]["rating"] > board["low"]["rating"]
    assert all(math.isfinite(r["ci_high"]) and r["ci_low"] < r["rating"] for r in board.values())
    assert "unbeaten" in board["top"]["warning"]
    assert all("disconnected" in row["warning"] for row in board.values())
    assert board["x"]["component"] == board["y"]["component"] != board["top"]["component"]


def test_length_control_removes_a_win_that_length_bought(lab):
    generator = np.random.default_rng(1)
    rows = []
    for n in range(600):
        for model, lead in (("wordy", 25), ("endless", 400)):
            gap = generator.normal(lead, 30)
            outcome = draw(generator, 1 / (1 + np.exp(-2 * np.tanh(gap / 30))))
            rows.append(
                verdict(n, model, "plain", outcome, first_length=200 + gap, second_length=200)
            )
    found = {
        r["model"]: r
        for r in load(lab, rows).table("FROM winrate_length_controlled WHERE opponent = 'plain'")
    }
    assert found["wordy"]["raw_winrate"] > 0.65
    assert found["wordy"]["ci_low"] < 0.5 < found["wordy"]["ci_high"] < 0.62
    assert found["wordy"]["warning"] is None and "barely overlap" in found["endless"]["warning"]


@pytest.mark.parametrize(("audio_situation", "text"), [(False, "text-bare"), (True, "text-ctx")])
def test_contrasts_find_the_planted_effect(lab, audio_situation, text):
    generator = np.random.default_rng(2)
    rows = [
        verdict(
            n, "a", "b", draw(generator, chance), judge=modality, modality=modality, variant=variant
        )
        for n in range(150)
        for modality in ("text", "audio")
        for variant in ("text-bare", "text-ctx", "image-bare", "audio-neutral", "audio-emotion")
        for chance in [0.85 if modality == "audio" and variant.startswith("audio") else 0.45]
    ]
    load(lab, rows, audio_situation=audio_situation)
    found = lab.table("FROM variant_contrasts WHERE model = 'a' ORDER BY p_value")
    assert {
        (r["judge"], r["kind"], r["variant"], r["baseline"]) for r in found if r["p_holm"] < 0.05
    } == {
        ("audio", "modality", "audio-neutral", text),
        ("audio", "modality", "audio-emotion", text),
    }
    assert {row["kind"] for row in found} == {"modality", "tone", "context"}
    family = [row for row in found if row["judge"] == "text"]
    assert family[0]["p_holm"] == pytest.approx(min(1, len(family) * family[0]["p_value"]))
    [effect] = lab.table("FROM input_effects WHERE judge = 'audio' AND model = 'a'")
    assert effect["ci_low"] < 0.4 < effect["ci_high"]


def test_audio_against_bare_text_is_flagged_when_audio_had_the_situation(lab):
    rows = [
        verdict(n, "a", "b", "1", variant=v)
        for n in range(5)
        for v in ("text-bare", "audio-neutral")
    ]
    [warning] = load(lab, rows, audio_situation=True).values(
        "SELECT DISTINCT warning FROM variant_contrasts"
    )
    assert "situation" in warning
