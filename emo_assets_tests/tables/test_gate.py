"""Planted faults that give a small p-value. None of them may give a decided sentence."""

import json
import random
import re
from statistics import fmean

import pytest

from emo_assets.tables.findings import rules
from emo_assets.tables.findings.withheld import MEANINGS
from emo_assets_tests.fakes.endpoint import GOOD, WEAK, Response, completion, error, noise, wav_of
from emo_assets_tests.lab import bundled_dialogues
from emo_assets_tests.tables.planted import judging_by, matches, votes

SPEECH_AND_TEXT = [["audio-emotion", "text-bare"]]


@pytest.fixture
def chance():
    return random.Random(0)


@pytest.fixture
def blank(lab):
    lab.settings = {"data_dir": "data"}
    return lab


def overall(lab, kind, where="true"):
    return lab.table(
        f"FROM findings WHERE kind = '{kind}' AND coalesce(axis, 'overall') = 'overall' AND {where}"
    )


def decided(lab):
    return lab.values("SELECT sentence FROM findings WHERE is_decided")


def with_default_controls(lab, name, **settings):
    del lab.judge(name, **settings)["controls"]


def dialogue_of(lab, call):
    return next(n for n, d in enumerate(lab.pool) if d["turns"][0]["text"] in call.text)


def test_every_rule_has_a_meaning():
    assert [rule.__name__ for rule in (*rules.ON_DESIGN, *rules.ON_RESULT)] == list(MEANINGS)


@pytest.mark.parametrize(
    ("audio_situation", "text", "told"),
    [(True, "text-bare", "audio-emotion"), (False, "text-ctx", "text-ctx")],
)
def test_sides_that_are_told_different_things_decide_nothing(lab, audio_situation, text, told):
    lab.pool = bundled_dialogues(18)
    lab.settings |= {"tasks": ["classify", "respond"], "variants": [text, "audio-emotion"]}
    lab.settings["audio_situation"] = audio_situation
    lab.hosted_voice()
    lab.model("deaf")
    lab.judge("faithful", variant_pairs=[["audio-emotion", text]])

    def helped_by_the_situation(call):
        if call.model == "deaf":
            own = next((d for d in lab.pool if d["situation"] in call.text), None)
            if call.task == "classify":
                return completion(own["category"] if own else "슬픔")
            return completion(f"{GOOD if own else WEAK} {call.digest}")

    lab.endpoint.override = helped_by_the_situation
    lab.run()
    contrasts = overall(lab, "contrast", "model IS NOT NULL")
    assert len(contrasts) == 3 and all(row["p_adjusted"] < 0.05 for row in contrasts)
    for row in contrasts:
        assert (row["is_decided"], row["withheld"]) == (False, "unequal_information")
        assert f"{told} gave the situation" in row["sentence"] and "settle it" in row["sentence"]
        assert "The tone of audio-emotion came from the gold label" in row["sentence"]


def test_by_default_speech_is_not_given_the_situation(lab):
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice()
    lab.model("good")
    asked = [call.text for call in lab.run() if call.task == "respond"]
    assert len(asked) == 2 and not any("[상황]" in text for text in asked)


@pytest.mark.parametrize(
    ("merit", "reply", "check"),
    [
        (lambda reply, said: -len(reply), lambda last: "닥쳐", "mismatch|echo"),
        (lambda reply, said: len(reply), lambda last: WEAK * 3, "padded"),
        # Overlap with the dialogue, which a copy of its last turn has in full.
        (lambda reply, said: fmean(w in said for w in reply.split()), lambda last: last, "echo"),
    ],
    ids=["shorter", "longer", "overlap"],
)
@pytest.mark.opt_in
def test_a_judge_with_a_shallow_taste_is_caught_by_default_and_on_every_axis(
    lab, merit, reply, check
):
    lab.pool = bundled_dialogues(36)
    lab.model("pleaser")
    with_default_controls(lab, "shallow")
    judge = judging_by(merit)
    lab.endpoint.override = lambda call: (
        judge(call) or completion(reply(lab.pool[dialogue_of(lab, call)]["turns"][-2]["text"]))
    )
    lab.run()
    trust = lab.table("FROM judge_trust")
    assert [row["standing"] for row in trust] == ["distrusted"] * 4
    assert all(re.search(check, row["reason"]) for row in trust)
    assert lab.values("SELECT min(p_adjusted) < 0.001 FROM findings") == [True]
    assert lab.values("SELECT DISTINCT withheld FROM findings") == ["failed_judge"]
    assert decided(lab) == []


def test_a_judge_in_the_common_voice_answers_for_its_own_checks(lab):
    lab.pool = bundled_dialogues(12)
    lab.hosted_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    with_default_controls(lab, "longer", modality="audio", common_voice=True)
    lab.run()
    assert lab.values("SELECT DISTINCT judge, standing FROM judge_trust ORDER BY 1") == [
        ("longer", "distrusted"),
        ("longer+common-voice", "distrusted"),
    ]


def test_a_judge_is_untested_if_no_axis_has_a_known_answer(lab):
    lab.pool = bundled_dialogues(12)
    lab.settings["rubric"] = {"warmth": {"text": "sounds like a friend"}}
    lab.model("good")
    with_default_controls(lab, "faithful")
    lab.run()
    assert lab.values("SELECT standing FROM judge_trust") == ["untested"]


def test_a_judge_that_misses_a_known_answer_decides_nothing_even_if_that_may_be_chance(
    blank, chance
):
    marks = {"status": "ok", "cause": None, "via_transcript": False, "source": "study"}
    rows = [r | {"control": None, "expected": None} for r in matches(chance, "j", "a", "b", 1)]
    for row in matches(random.Random(1), "j", "human", "stranger", 0.6, 20):
        rows.append(row | {"control": "mismatch", "expected": "12"[row["first_model"] != "human"]})
    blank.verdicts(row | marks | {"axis_detects": "mismatch"} for row in rows)
    assert blank.values("SELECT standing FROM judge_trust") == ["unclear"]
    assert blank.values("SELECT DISTINCT is_decided, withheld FROM findings") == [
        (False, "missed_control")
    ]


def failing_on(lab, count, failure, **judge):
    """`shy` wins whenever it answers."""
    lab.pool = bundled_dialogues(48)
    lab.model("shy", model="good")
    lab.judge("faithful", **judge)
    lab.endpoint.override = lambda call: (
        failure if call.task == "respond" and dialogue_of(lab, call) < count else None
    )


@pytest.mark.parametrize("forfeit", [completion(None, refusal="안 됩니다"), completion("")])
def test_a_models_refusals_count_against_it_and_leave_the_published_rate_alone(lab, forfeit):
    failing_on(lab, 30, forfeit)
    lab.run()
    assert lab.values("SELECT DISTINCT winrate FROM winrate_overall WHERE model = 'shy'") == [1]
    [pair], [leader] = overall(lab, "pair"), overall(lab, "leader")
    assert (pair["estimate"], pair["withheld"], leader["withheld"]) == (
        0.375,
        *["missing_data"] * 2,
    )
    assert "30 of shy" in pair["sentence"] and "Without them it is 1.00" in leader["sentence"]
    assert decided(lab) == []


def test_a_model_that_nearly_always_refuses_is_the_worse_one(lab):
    failing_on(lab, 44, completion(""))
    lab.run()
    assert [row["verdict"] for row in overall(lab, "pair")] == ["worse"]
    assert "human leads" in overall(lab, "leader")[0]["sentence"]


def test_refusals_do_not_run_ahead_of_a_judge_that_has_calls_left(lab):
    failing_on(lab, 30, completion(""), daily_calls=2)
    lab.run()
    assert lab.values("SELECT min(p_adjusted) < 0.001 FROM findings") == [True]
    assert decided(lab) == []


def test_missing_speech_counts_against_a_model_before_a_listener_only(lab):
    lab.pool = bundled_dialogues(48)
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", pairs=[["good", "weak"]])
    lab.judge("listener", model="faithful", modality="audio")
    lab.endpoint.override = lambda call: (
        completion(GOOD) if call.model == "good" and dialogue_of(lab, call) < 30 else None
    )
    lab.run()
    found = {row["judge"]: (row["estimate"], row["verdict"]) for row in overall(lab, "pair")}
    assert found == {"faithful": (1, "better"), "listener": (0.375, "cannot tell")}


@pytest.mark.parametrize(("n_lost", "withheld"), [(6, None), (30, "missing_data")])
def test_other_gaps_decide_only_if_the_worst_case_stays_on_the_same_side(lab, n_lost, withheld):
    failing_on(lab, n_lost, error(400, "too long"))
    lab.run()
    [pair] = overall(lab, "pair")
    assert (pair["estimate"], pair["withheld"], pair["is_decided"]) == (1, withheld, not withheld)
    assert f"on {48 - n_lost} of 48 dialogues" in pair["sentence"]
    assert f"from {1 - n_lost / 48:.2f} to 1.00" in pair["sentence"]


def test_refusals_keep_a_model_from_leading_one_that_it_never_met(lab):
    failing_on(lab, 20, completion(""), anchor="human")
    lab.model("steady", model="hoarse")
    refusing = lab.endpoint.override
    lab.endpoint.override = lambda call: (
        refusing(call)
        if call.model != "hoarse"
        else completion(GOOD if dialogue_of(lab, call) % 2 else WEAK)
    )
    lab.run()
    [leader] = overall(lab, "leader")
    assert not leader["is_decided"] and "is ahead of" not in leader["sentence"]


def test_a_judge_decides_no_pair_that_holds_its_own_model(lab):
    lab.pool = bundled_dialogues(24)
    lab.model("own", model="Maker/Faithful-2026-01-31")
    lab.model("weak")
    lab.judge("faithful")
    lab.run()
    found = {(row["model"], row["opponent"]): row["withheld"] for row in overall(lab, "pair")}
    assert found == {
        ("own", "human"): "own_model",
        ("own", "weak"): "own_model",
        ("weak", "human"): None,
    }
    assert overall(lab, "leader")[0]["withheld"] == "own_model"
    assert not any("own" in sentence.split() for sentence in decided(lab))


def test_an_imported_judge_is_known_for_a_contestant_by_its_name(blank, chance):
    blank.verdicts(matches(chance, "gpt4", "GPT-4", "other", 1))
    assert blank.values("SELECT DISTINCT withheld FROM findings") == ["own_model"]


def test_a_judge_that_says_1_and_is_malformed_in_the_other_order_decides_nothing(lab):
    lab.pool = bundled_dialogues(24)
    lab.model("good")
    lab.judge("first")
    lab.endpoint.override = lambda call: (
        completion("글쎄요") if call.task == "judge" and f"Reply 2:\n{GOOD}" in call.text else None
    )
    lab.run()
    assert "unbalanced_order" in overall(lab, "leader")[0]["withheld"] and decided(lab) == []


def test_one_order_decides_only_where_the_positions_are_balanced(blank, chance):
    fixed = list(matches(chance, "fixed", "ours", "theirs", 1))[::2]
    both = list(matches(chance, "mixed", "ours", "theirs", 1))
    blank.verdicts([*fixed, *(both[2 * n + chance.randrange(2)] for n in range(56))])
    found = {row["judge"]: row for row in overall(blank, "leader")}
    assert found["fixed"]["withheld"] == "unbalanced_order" and found["mixed"]["is_decided"]
    assert all("has had no check" in row["sentence"] for row in found.values())


def test_models_are_ranked_on_the_variants_that_they_share(blank):
    def against_human(model, variant, rate):
        return matches(random.Random(0), "j", model, "human", rate, variant=variant)

    same = [row for name in ("reads", "omni") for row in against_human(name, "text-bare", 0.8)]
    blank.verdicts([*same, *against_human("omni", "image-bare", 0)])
    ratings = dict(blank.values("SELECT model, rating FROM leaderboard"))
    assert ratings["reads"] == pytest.approx(ratings["omni"])
    [leader] = overall(blank, "leader")
    assert re.search("cannot be told apart: (omni and reads|reads and omni)", leader["sentence"])
    assert "ranked on text-bare" in leader["sentence"]


def test_models_that_share_no_variant_are_not_ranked(blank, chance):
    read = matches(chance, "j", "reads", "human", 0.95, variant="text-bare")
    blank.verdicts([*read, *matches(chance, "j", "hears", "human", 0.1, variant="audio-neutral")])
    [leader] = overall(blank, "leader")
    assert (leader["is_decided"], leader["withheld"]) == (False, "unshared_variants")


def test_accuracy_on_a_part_says_so_and_is_not_decided_without_whole_categories(lab):
    lab.pool = bundled_dialogues(24)
    lab.settings["tasks"] = ["classify"]
    lab.model("good")
    lab.endpoint.override = lambda call: (
        error(400, "too long") if dialogue_of(lab, call) % 6 < 3 else None
    )
    lab.run()
    sql = (
        "SELECT n, n_planned, accuracy, if_missing_wrong, if_missing_right, macro_f1 FROM accuracy"
    )
    assert lab.values(sql) == [(12, 24, 1, 0.5, 1, None)]
    [found] = overall(lab, "accuracy")
    assert (found["is_decided"], found["withheld"]) == (False, "missing_categories")
    assert "12 of 24" in found["sentence"] and "from 0.50 to 1.00" in found["sentence"]


def test_an_unfinished_study_says_so_far_and_needs_more_than_a_finished_one(lab):
    lab.pool = bundled_dialogues(56)
    lab.model("good")
    judge = lab.judge("faithful", daily_calls=2 * 14)
    lab.run()
    [leader] = overall(lab, "leader")
    assert leader["p_adjusted"] < 0.05 and leader["withheld"] == "unfinished"
    judge["daily_calls"] = 2 * 28
    lab.run()
    assert "good leads so far" in overall(lab, "leader")[0]["sentence"]
    assert all("so far" in sentence for sentence in lab.values("SELECT sentence FROM findings"))
    del judge["daily_calls"]
    lab.run()
    assert decided(lab) and not any("so far" in sentence for sentence in decided(lab))


def test_one_unchecked_rater_does_not_overturn_a_judge(blank, chance):
    blank.verdicts([*matches(chance, "j", "a", "b", 0.86), *votes("j", "kim", range(10), "b")])
    found = {row["judge"]: row for row in overall(blank, "leader")}
    assert "a leads" in found["j"]["sentence"] and "corrected" not in found["j"]["sentence"]
    assert found["people"]["withheld"] == "unchecked_raters"
    assert "the raters are unchecked" in found["j"]["caution"]


def test_checked_raters_do_and_the_sentence_counts_them(blank, chance):
    cast = [vote for name in "xyz" for vote in votes("j", name, range(30), "b")]
    blank.verdicts([*matches(chance, "j", "a", "b", 0.86), *cast])
    [leader] = overall(blank, "leader", "judge = 'j'")
    assert "corrected by people's votes, b leads" in leader["sentence"]
    assert "3 checked raters" in leader["sentence"]


def test_a_rater_who_always_presses_1_gives_no_corrected_rate(blank, chance):
    lazy = [vote | {"verdict": "1"} for vote in votes("j", "kim", range(30), "b")]
    blank.verdicts([*matches(chance, "j", "a", "b", 0.86), *lazy])
    assert blank.values("SELECT DISTINCT winrate, ci_low FROM winrate_corrected") == [(None, None)]
    blank.cli("report")
    [table] = blank.data.glob("report/tables/paper/*corrected*.csv")
    assert "none: the raters failed their checks" in table.read_text("utf-8")


def test_equal_dialogues_are_one_cluster(lab):
    lab.pool = [d | {"id": f"{d['id']}-{copy}"} for d in bundled_dialogues(6) for copy in range(4)]
    lab.settings["tasks"] = ["classify", "respond"]
    lab.model("good")
    lab.judge("faithful")
    lab.run()
    for table in ("accuracy", "winrate_overall", "winrate_by_variant", "findings"):
        lows = lab.values(f"SELECT DISTINCT round(ci_low, 2) FROM {table} WHERE model = 'good'")
        assert set(lows) - {None} == {0.48}, table
    assert "which count as 6" in overall(lab, "accuracy")[0]["sentence"]


def test_a_model_that_another_has_beaten_is_never_among_the_leaders(blank, chance):
    ties = [row | {"verdict": "tie"} for row in matches(chance, "j", "a", "c", 0.5)]
    blank.verdicts([*ties, *matches(chance, "j", *"ab", 0.95), *matches(chance, "j", *"bc", 0.95)])
    [leader] = overall(blank, "leader")
    assert "only a is unbeaten" in leader["sentence"] and not leader["is_decided"]
    assert not re.search(r"\bc\b", leader["sentence"])


def test_length_is_named_between_variants_and_in_a_lead_over_several(lab):
    lab.pool = bundled_dialogues(18)
    lab.settings["variants"] = ["text-bare", "audio-emotion"]
    lab.hosted_voice()
    lab.model("wordy")
    lab.model("weak")
    lab.judge("longer", variant_pairs=SPEECH_AND_TEXT)
    lab.endpoint.override = lambda call: (
        completion(call.digest + "음" * (137 if call.sounds else 62))
        if call.model == "wordy"
        else None
    )
    lab.run()
    [itself] = overall(lab, "contrast", "model = 'wordy' AND opponent IS NULL")
    assert itself["is_decided"] and "barely overlap" in itself["caution"]
    assert (
        "Length may explain it: the median reply has 145 characters against 70"
        in itself["sentence"]
    )
    assert re.search(
        "wordy leads.*Length may explain its lead", overall(lab, "leader")[0]["sentence"]
    )


def test_lengths_that_are_mostly_equal_are_not_said_to_barely_overlap(blank, chance):
    rows = []
    for row in matches(chance, "j", "a", "b", 1, 12):
        lengths = {"a": 20 + 5 * (int(row["sample_id"][2:]) < 3), "b": 20}
        rows.append(row | {f"{s}_length": lengths[row[f"{s}_model"]] for s in ("first", "second")})
    blank.verdicts(rows)
    assert blank.values("SELECT DISTINCT warning FROM winrate_length_controlled") == [None]
    assert decided(blank) and "overlap" not in json.dumps(blank.table("FROM findings"))


def test_verdicts_between_variants_are_counted(lab):
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.model("good")
    lab.judge("faithful", variant_pairs="all")
    lab.endpoint.override = lambda call: (
        completion("글쎄요")
        if call.task == "judge" and call.text.count(GOOD) == 2 and dialogue_of(lab, call)
        else None
    )
    lab.run()
    lab.cli("report")
    [table] = lab.data.glob("report/tables/more/verdicts-planned*.csv")
    assert table.read_text("utf-8").splitlines()[-2:] == [
        "good vs itself,text vs text with the situation,4,2,0,0,2",
        "all,,12,10,0,0,2",
    ]


def test_any_gold_label_is_right(lab):
    first = [dialogue["category"] for dialogue in bundled_dialogues(24)]
    second = first[1:] + first[:1]
    labelled = zip(bundled_dialogues(24), first, second, strict=True)
    lab.pool = [dialogue | {"category": labels} for dialogue, *labels in labelled]
    lab.settings["tasks"] = ["classify"]
    lab.model("other")
    lab.endpoint.override = lambda call: completion(second[dialogue_of(lab, call)])
    lab.run()
    assert lab.values("SELECT accuracy, macro_f1 FROM accuracy") == [(1, 1)]
    assert "always naming the largest category (0.33)" in overall(lab, "accuracy")[0]["sentence"]
    lab.cli("report")
    assert (
        "24 dialogues have more than one gold label" in (lab.data / "report/index.html").read_text()
    )


def test_missing_the_only_category_is_worse_than_naming_it(lab):
    lab.pool = [dialogue | {"category": "기쁨"} for dialogue in bundled_dialogues(12)]
    lab.settings["tasks"] = ["classify"]
    lab.model("weak")
    lab.run()
    assert [row["verdict"] for row in overall(lab, "accuracy")] == ["worse"]


def test_a_voice_that_ignores_the_tone_is_a_failed_manipulation(lab):
    lab.pool = bundled_dialogues(3)
    lab.settings |= {"tasks": ["classify"], "variants": ["audio-neutral", "audio-emotion"]}
    lab.hosted_voice()
    lab.model("weak")
    lab.endpoint.override = lambda call: (
        Response(wav_of(noise(call.text, 3))) if call.task == "speak" else None
    )
    lab.run()
    [found] = overall(lab, "contrast")
    assert found["withheld"] == "failed_manipulation" and found["is_headline"]
    assert "same bytes in 3 of 3 dialogues" in found["sentence"]


def test_so_is_a_variant_that_adds_a_situation_where_there_is_none(lab):
    lab.pool = [dialogue | {"situation": ""} for dialogue in bundled_dialogues(3)]
    lab.settings |= {"tasks": ["classify"], "variants": ["text-bare", "text-ctx"]}
    lab.model("good")
    lab.run()
    assert [row["withheld"] for row in overall(lab, "contrast")] == ["failed_manipulation"]
