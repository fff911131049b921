"""No sentence is stronger than its evidence. Every draw is seeded."""

import random
import re
from collections import Counter
from itertools import combinations

import pytest

from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import REFERENCE, bundled_dialogues, needs_reference
from emo_assets_tests.tables.planted import matches, sampling_judge


@pytest.fixture
def chance():
    return random.Random(0)


@pytest.fixture
def blank(lab):
    lab.settings = {"data_dir": "data"}
    return lab


def under_both_judges(chance, model, opponent, heard, read, dialogues=56):
    """`heard` and `read` are the model's rates from text and from speech, under each judge."""
    for judge, modality, rates in (("ear", "audio", heard), ("eye", "text", read)):
        for variant, rate in zip(("text-bare", "audio-neutral"), rates, strict=True):
            rows = matches(chance, judge, model, opponent, rate, dialogues, variant=variant)
            yield from (r | {"modality": modality, "sample_id": r["sample_id"][4:]} for r in rows)


@pytest.mark.parametrize(("gains", "other"), [("kanana", "qwen"), ("qwen", "kanana")])
def test_matching_names_the_model_that_gains(blank, chance, gains, other):
    blank.verdicts(under_both_judges(chance, gains, other, (0.2, 0.8), (0.8, 0.2)))
    [found] = blank.table("FROM findings WHERE kind = 'matching'")
    assert found["is_decided"] and f"{gains} gains from matching" in found["sentence"]


def test_speech_that_is_worse_under_both_judges_is_no_matching(blank, chance):
    pairs = [(f"m{n}", f"o{n}") for n in range(20)]
    blank.verdicts(r for p in pairs for r in under_both_judges(chance, *p, (0.7, 0.6), (0.9, 0.2)))
    sql = "SELECT avg(difference) FROM input_effects WHERE model < opponent GROUP BY judge"
    mild, strong = sorted(map(abs, blank.values(sql)))
    assert strong - mild > 0.4
    assert blank.values("SELECT is_decided FROM findings WHERE kind = 'matching'") == [False] * 20


def test_judges_that_share_no_pair_are_said_to_and_each_effect_is_still_shown(lab):
    lab.settings["variants"] = ["text-bare", "audio-neutral"]
    lab.hosted_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", anchor="human")
    lab.judge("longer", modality="audio")
    assert "share no pair" in lab.cli("plan").stderr
    lab.run()
    lab.cli("report")
    page = (lab.data / "report" / "index.html").read_text(encoding="utf-8")
    assert "share no pair" in page and "The effect of speech input, by judge" in page
    assert lab.values("SELECT DISTINCT judge FROM input_effects ORDER BY 1") == [
        "faithful",
        "longer",
    ]


@pytest.mark.opt_in
def test_five_equal_models_seldom_give_a_better(blank, chance):
    pairs, judges = list(combinations("abcde", 2)), [f"j{n}" for n in range(100)]
    blank.verdicts(r for j in judges for p in pairs for r in matches(chance, j, *p, 0.5, 40))
    [plain] = blank.values("SELECT count(DISTINCT judge) FROM winrate_overall WHERE ci_low > 0.5")
    [said] = blank.values("SELECT count(DISTINCT judge) FROM findings WHERE is_decided")
    assert plain >= 20 and said <= 7, (plain, said)


@pytest.mark.opt_in
def test_a_sound_judge_that_samples_is_trusted(blank, chance):
    sizes = {"usual": (224, 22), "raised": (224, 112), "pilot": (48, 20)}
    judges = [(f"{name}-{n}", *size) for name, size in sizes.items() for n in range(50)]
    blank.verdicts(row for judge in judges for row in sampling_judge(chance, *judge))
    assert blank.values("SELECT avg(consistency) FROM judge_consistency") == [
        pytest.approx(0.655, abs=0.01)
    ]
    counts = Counter(blank.values("SELECT split_part(judge, '-', 1), standing FROM judge_trust"))
    assert counts["usual", "trusted"] >= 43 and counts["raised", "trusted"] >= 43, counts
    assert counts["pilot", "trusted"] >= 30 and counts["pilot", "unclear"], counts
    assert sum(counts[name, "distrusted"] for name in sizes) <= 1, counts


def test_soft_verdicts_are_consistent_when_they_take_the_same_side(blank):
    orders = (("a", "b", 0.9), ("b", "a", 0.2))
    blank.verdicts(
        {"sample_id": n, "first_model": first, "second_model": second, "p_first": p}
        for n in range(12)
        for first, second, p in orders
    )
    assert blank.values("SELECT consistency FROM judge_consistency") == [1]


def test_a_failed_order_is_missing_and_a_position_bias_then_gets_a_warning(blank, chance):
    rows = [row | {"verdict": "1"} for row in matches(chance, "j", "a", "b", 0.5, 50)]
    blank.verdicts(r | {"verdict": ""} if n % 2 and n < 60 else r for n, r in enumerate(rows))
    sql = "SELECT winrate, n_missing, if_missing_lost, if_missing_won FROM winrate_overall"
    assert blank.values(f"{sql} WHERE model = 'a'") == [(0.8, 30, 0.5, 0.8)]
    [caution] = blank.values("SELECT caution FROM findings WHERE kind = 'pair'")
    assert "one order only, and this judge has a position bias" in caution


def test_independent_judges_agree_no_more_than_chance(blank, chance):
    blank.verdicts(
        row | {"sample_id": row["sample_id"][2:]}
        for judge in "xy"
        for pair, rate in (("ab", 0.85), ("ac", 0.15), ("bc", 0.5))
        for row in matches(chance, judge, *pair, rate, 300)
    )
    [row] = blank.table("FROM judge_agreement WHERE judge = 'x'")
    assert row["agreement"] > 0.6 and row["kappa_low"] < 0 < row["kappa_high"] < 0.15


def test_an_undecided_pair_gives_the_detectable_effect_and_invites_no_more_dialogues(blank, chance):
    blank.verdicts(matches(chance, "j", "a", "b", 0.5))
    [found] = blank.table("FROM findings WHERE kind = 'pair'")
    assert (
        found["detectable"] == pytest.approx(0.19, abs=0.01) and "could detect" in found["caution"]
    )
    blank.cli("report")
    assert "more dialogues" not in (blank.data / "report" / "index.html").read_text("utf-8")


def test_accuracy_is_told_for_each_variant_against_the_largest_category(lab):
    lab.pool = [
        d | {"category": "슬픔"} if n > 3 else d for n, d in enumerate(bundled_dialogues(30))
    ]
    lab.settings |= {"tasks": ["classify"], "variants": ["text-bare", "text-ctx"]}
    lab.model("weak")
    lab.endpoint.override = lambda call: completion("한") if "[상황]" in call.text else None
    lab.run()
    found = lab.table("FROM findings WHERE kind = 'accuracy' ORDER BY variant")
    assert [(row["estimate"], row["verdict"]) for row in found] == [
        (0.9, "cannot tell"),
        (0, "worse"),
    ]
    assert "always naming the largest category (0.90)" in found[0]["sentence"]


def test_an_effect_on_one_axis_alone_is_on_the_first_screen(blank):
    blank.verdicts(
        row
        for axis in ("overall", "empathy", "context", "naturalness")
        for variant, gain in (("text-bare", 0), ("audio-emotion", 0.3 * (axis == "naturalness")))
        for row in matches(
            random.Random(0), "j", "a", "b", 0.5 + gain, 56, axis=axis, variant=variant
        )
    )
    [said] = blank.values("SELECT sentence FROM findings WHERE is_headline AND kind = 'contrast'")
    assert "on naturalness" in said and "from audio-emotion than from text-bare" in said


@needs_reference
def test_of_59_models_the_top_is_named(blank):
    blank.cli("import", "verdicts", REFERENCE / "llmfao.csv")
    [top] = blank.values("SELECT arg_max(model, rating) FROM leaderboard")
    [said] = blank.values("SELECT sentence FROM findings WHERE is_headline")
    assert top in said and "59 contestants" in said and len(said) < 400


def test_a_beaten_model_is_no_leader_and_a_group_apart_is_called_one(blank, chance):
    rates = (("ab", 0.5), ("bc", 0.9), ("ac", 0.5), ("xy", 0.9))
    blank.verdicts(row for pair, rate in rates for row in matches(chance, "j", *pair, rate))
    said = blank.values("SELECT sentence FROM findings WHERE kind = 'leader'")
    assert all("in a group that met no other model" in sentence for sentence in said)
    assert re.search("told apart: (a and b|b and a)\\.", said[0]) and "x leads" in said[1]
