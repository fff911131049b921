import json
import re

import pytest

from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import REFERENCE, bundled_dialogues, english_dialogues, needs_reference

HANGUL = re.compile("[가-힣]")


@pytest.fixture
def parallel(lab):
    lab.pool = []
    for korean, english in zip(bundled_dialogues(3), english_dialogues(3), strict=True):
        other = {"situation": english["situation"], "turns": english["turns"][:2]}
        lab.pool.append(korean | {"turns": korean["turns"][:2], "translations": {"en": other}})
    lab.settings |= {"tasks": ["classify", "respond"], "prompts": {"respond": "대답: {dialogue}"}}
    lab.settings["derived_variants"] = {"english": {"from": "text-bare", "language": "en"}}
    return lab


def answer_in_kind(call):
    if call.model == "good":
        is_korean = HANGUL.search(call.text)
        return completion(
            "기쁨" if is_korean else "She is sad." if "Choose" in call.text else "Oh."
        )


def test_each_call_is_in_one_language_and_the_labels_are_paired(parallel):
    parallel.model("good")
    parallel.judge("faithful", controls=True, control_share=1, variant_pairs="baselines")
    parallel.endpoint.override = answer_in_kind
    calls = parallel.run()
    english = [call for call in calls if not HANGUL.search(call.text)]
    assert 2 * len(english) == len(calls) and {call.model for call in english} == {
        "good",
        "faithful",
    }
    assert not any("Korean" in call.text for call in english)
    assert any("joy, sadness, anger" in call.text for call in english)
    labels = "SELECT DISTINCT variant, label FROM outputs WHERE task = 'classify' ORDER BY 1"
    assert parallel.values(labels) == [("english", "슬픔"), ("text-bare", "기쁨")]
    paired = "SELECT DISTINCT measure, baseline, n_samples FROM variant_contrasts ORDER BY 1"
    assert parallel.values(paired) == [("accuracy", "text-bare", 3), ("winrate", "text-bare", 3)]
    assert parallel.values("SELECT task, share_changed FROM variant_changes") == [("classify", 1)]


@pytest.mark.opt_in
def test_its_export_is_verified(parallel):
    parallel.model("good")
    parallel.judge("faithful", variant_pairs="baselines")
    parallel.endpoint.override = answer_in_kind
    parallel.run()
    parallel.cli("export", export := parallel.folder / "study.zip")
    assert parallel.cli("verify", export).exit_code == 0


def test_the_other_side_has_its_own_voice_and_takes_its_sources_steps(parallel):
    parallel.settings |= {"variants": ["audio-neutral"], "tasks": ["respond"]}
    parallel.settings["tts"] = {"kind": "espeak", "voices": ["ko+m1"]}
    parallel.settings["derived_variants"] = {
        "slow": {"from": "audio-neutral", "steps": [{"kind": "speed", "factor": 0.25}]},
        "english": {"from": "slow", "language": "en"},
    }
    needs = {result.variant: result.state.needs for result in parallel.results("artifacts")}
    assert needs["english"][0].request.options["voice"] == "en-us+m3"
    assert not HANGUL.search(needs["english"][0].request.text)
    parallel.run()
    assert {r.stretch > 3.9 for r in parallel.results("artifacts") if r.variant == "english"} == {
        True
    }
    assert parallel.values("SELECT n_faulty FROM intelligibility") == [0]


def test_what_cannot_be_compared_is_refused(parallel):
    parallel.model("good")
    judge = parallel.judge("faithful", variant_pairs=[["english", "text-bare"]])
    assert "a judge compares within one" in parallel.cli("plan").stderr
    del judge["variant_pairs"], parallel.pool[1]["translations"]
    assert "has no English side" in parallel.cli("plan").stderr


@needs_reference
def test_koed_in_parallel_has_the_same_turns_on_both_sides(lab):
    out = lab.folder / "both.json"
    done = lab.cli("pool", REFERENCE / "KoED.json", "--out", out, "--parallel", "--all")
    pool = json.loads(out.read_text("utf-8"))
    assert "other turns in the other language" in done.stdout and 0 < len(pool) < 1232
    for own in pool:
        english = own["translations"]["en"]["turns"]
        assert len(english) == len(own["turns"]) and all(turn["text"] for turn in english)


@needs_reference
def test_the_usual_draw_in_parallel_takes_what_there_is_and_says_so(lab):
    done = lab.cli("pool", REFERENCE / "KoED.json", "--out", lab.folder / "p.json", "--parallel")
    assert "분노 has only 7" in done.output and "Wrote 53 dialogues" in done.output
