"""Planted judges, whose faults the controls must find."""

import pytest

from emo_assets_tests.lab import bundled_dialogues

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def judged(module_lab):
    lab = module_lab
    lab.pool = bundled_dialogues(40)
    lab.hosted_voice()
    for name in ("good", "weak", "hoarse"):
        lab.model(name, speaks=True)
    controls = {"controls": True, "control_share": 0.6, "anchor": "good"}
    for name in ("faithful", "first", "random", "longer"):
        lab.judge(name, **controls)
    lab.judge("listener", model="faithful", modality="audio", common_voice=True, **controls)
    lab.judge("hasty", model="faithful", **controls | {"control_share": 0.05, "min_controls": 0})
    lab.judge("unchecked", model="faithful", anchor="good")
    lab.settings["judges"]["ruler"] = {"kind": "longer", "controls": True, "anchor": "good"}
    lab.run()
    return lab


def failed_checks(lab, judge):
    return lab.values(
        f"SELECT \"check\" FROM judge_controls WHERE judge = '{judge}' AND axis = 'overall' "
        "AND result = 'failed' ORDER BY 1"
    )


@pytest.mark.parametrize(
    ("judge", "trusted"),
    [
        *[("faithful", True), ("listener", True)],
        *[("first", False), ("random", False), ("longer", False), ("ruler", False)],
        *[("hasty", None), ("unchecked", None)],
    ],
)
def test_trust(judged, judge, trusted):
    assert judged.values(f"SELECT DISTINCT trusted FROM judge_trust WHERE judge = '{judge}'") == [
        trusted
    ]


def test_each_fault_is_caught_by_its_own_check_and_the_reason_gives_the_threshold(judged):
    assert failed_checks(judged, "first") == ["consistency", "echo", "mismatch", "position", "self"]
    assert "padded" in failed_checks(judged, "longer")
    assert "self" not in failed_checks(judged, "longer")
    assert "self" in failed_checks(judged, "random")
    [reason] = judged.values(
        "SELECT reason FROM judge_trust WHERE judge = 'first' AND axis = 'overall'"
    )
    assert "self 0.00 (needs 0.70" in reason


def test_only_a_listener_gets_degraded_speech(judged):
    assert judged.values("SELECT DISTINCT judge FROM verdicts WHERE control = 'degraded'") == [
        "listener"
    ]


def test_a_repeat_is_a_second_call(judged):
    [(rows, repeats)] = judged.values(
        "SELECT count(*), count(*) FILTER (control = 'repeat') FROM verdicts "
        "WHERE judge = 'first' AND axis = 'overall'"
    )
    assert repeats >= 10
    assert judged.values("SELECT n_calls FROM cost WHERE owner = 'judges.first'") == [rows]


def test_controls_are_never_part_of_a_win_rate(judged):
    with_controls, without = (
        judged.table(f"SELECT * EXCLUDE (judge) FROM winrate_overall WHERE judge = '{judge}'")
        for judge in ("faithful", "unchecked")
    )
    assert with_controls == without != []


def test_an_advantage_is_split_into_words_and_voice(judged):
    rows = judged.values(
        "SELECT opponent, part, advantage, ci_low > 0 FROM content_vs_voice "
        "WHERE model = 'good' AND axis = 'overall' AND part IN ('said', 'sounded') ORDER BY ALL"
    )
    assert rows == [
        ("hoarse", "said", 0, False),
        ("hoarse", "sounded", 0.5, True),
        ("weak", "said", 0.5, True),
        ("weak", "sounded", 0, False),
    ]


def test_agreement_is_corrected_for_chance(judged):
    rows = judged.table("FROM judge_agreement WHERE judge = 'faithful' AND axis = 'overall'")
    by_judge = {row["other_judge"]: row for row in rows}
    # Each pair always ends the same way, so agreeing on it shows nothing beyond chance.
    same = [by_judge["unchecked"][name] for name in ("agreement", "kappa", "rank_correlation")]
    assert same == [1, None, 1]
    assert by_judge["first"]["agreement"] == pytest.approx(1 / 3)
    assert by_judge["first"]["kappa"] == pytest.approx(0)
    assert abs(by_judge["random"]["kappa"]) < 0.15
