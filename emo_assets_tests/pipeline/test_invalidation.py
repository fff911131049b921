"""An edit redoes what depends on it and nothing else."""

import copy
import shutil
from collections import Counter

import pytest

from emo_assets_tests.fakes.endpoint import b64, completion, event_stream, noise
from emo_assets_tests.lab import bundled_dialogues


@pytest.fixture
def done(lab):
    lab.pool = [
        {"id": "a", "category": "기쁨", "situation": "합격", "turns": ["붙었어", "축하해"]},
        {"id": "b", "category": "슬픔", "situation": "이별", "turns": ["헤어졌어", "속상하겠다"]},
    ]
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "audio-emotion"]}
    lab.hosted_voice()
    lab.model("good")
    lab.model("weak")
    lab.judge("faithful", anchor="human")
    lab.run()
    return lab


def made(calls):
    return Counter(f"{call.model} {call.task}" for call in calls)


def both(task, count):
    return {f"good {task}": count, f"weak {task}": count}


EDITS = {
    "a first turn": (
        lambda lab: lab.pool[0]["turns"].__setitem__(0, "드디어 붙었어"),
        {"voice speak": 1, **both("classify", 2), **both("respond", 2), "faithful judge": 8},
    ),
    "a last turn": (
        lambda lab: lab.pool[0]["turns"].__setitem__(1, "잘됐다"),
        {"voice speak": 1, **both("classify", 2), "faithful judge": 8},
    ),
    "a prompt": (
        lambda lab: lab.settings.update(prompts={"classify": "{dialogue} {categories}"}),
        both("classify", 4),
    ),
    "a tone": (
        lambda lab: lab.settings.update(tones={"슬픔": {"instruction": "Sob."}}),
        {"voice speak": 2, **both("classify", 1), **both("respond", 1), "faithful judge": 4},
    ),
    "the listener's voice": (
        lambda lab: lab.settings["tts"].update(voices=["coral", "sage"]),
        {"voice speak": 2, **both("classify", 2)},
    ),
    # The fake gives the same replies again, so their verdicts still stand.
    "a parameter": (
        lambda lab: lab.settings["models"]["weak"].update(params={"temperature": 0.2}),
        {"weak classify": 4, "weak respond": 4},
    ),
    "the rubric": (lambda lab: lab.settings.update(rubric="separated"), {"faithful judge": 16}),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_costs_exactly_its_own_calls_and_undoing_it_costs_none(done, name):
    edit, expected = EDITS[name]
    before = copy.deepcopy((done.settings, done.pool))
    edit(done)
    assert made(done.run()) == expected
    done.settings, done.pool = before
    assert done.run() == []
    assert set(done.states("verdicts") + done.states("artifacts")) == {("ok", None)}


@pytest.mark.opt_in
def test_stale_results_never_reach_a_table_and_plan_names_them(done):
    before = done.main_tables()
    done.pool[0]["turns"][0] = "떨어졌어"
    plan = done.cli("plan").stdout
    assert "outputs/respond/good" in plan.partition("stale")[2]
    assert done.values(
        "SELECT DISTINCT status FROM outputs WHERE sample_id = 'a' AND model <> 'human'"
    ) == ["pending"]
    assert done.values("SELECT DISTINCT n_samples FROM winrate_overall") == [1]
    done.pool[0]["turns"][0] = "붙었어"
    assert done.main_tables() == before


def test_removing_a_sample_model_or_pair_deletes_nothing(done):
    before, kept = done.main_tables(), copy.deepcopy((done.settings, done.pool))
    del done.pool[1], done.settings["judges"]["faithful"]["anchor"]
    done.settings["judges"]["faithful"]["pairs"] = [["human", "good"]]
    assert done.values(
        "SELECT DISTINCT sample_id, least(first_model, second_model) FROM verdicts"
    ) == [("a", "good")]
    del done.settings["models"]["weak"]
    assert done.values("SELECT DISTINCT model FROM accuracy") == ["good"]
    assert done.run() == []
    done.settings, done.pool = kept
    assert done.run() == [] and done.main_tables() == before


def test_moving_the_study_or_changing_its_plumbing_costs_no_call(done, monkeypatch):
    before = done.main_tables()
    done.folder = shutil.move(done.folder, done.folder.with_name("옮긴 [곳] it's"))
    monkeypatch.setenv("NEW_KEY", "another-key-123")
    for engine in (*done.settings["models"].values(), done.settings["tts"]):
        engine |= {"api_key_env": "NEW_KEY", "timeout": 9, "concurrency": 7, "daily_calls": 99}
    assert done.run() == []
    assert done.values("SELECT DISTINCT winrate FROM winrate_overall WHERE model = 'good'") == [1]
    assert len(done.main_tables()["verdicts"]) == len(before["verdicts"])


def test_a_grown_pool_pays_for_the_new_dialogues_only(lab):
    lab.model("good")
    lab.run()
    lab.pool = bundled_dialogues(5)
    assert len(lab.run()) == 3


def test_a_changed_judge_is_never_pooled_with_its_former_self(done):
    rate = "SELECT DISTINCT winrate, n_verdicts FROM winrate_overall WHERE model = 'good'"
    assert done.values(rate) == [(1, 8)]
    done.settings["judges"]["faithful"]["model"] = "first"
    assert done.values(rate) == []
    assert made(done.run()) == {"first judge": 16}
    assert done.values(rate) == [(0.5, 8)]


def test_an_identical_request_is_made_once(lab):
    lab.pool[1] = lab.pool[0] | {"id": "twin"}
    lab.endpoint.override = lambda call: completion("같은 말")
    lab.model("good")
    assert len(lab.run()) == 1
    assert [result.text for result in lab.results("outputs")] == ["같은 말"] * 2


def test_renaming_a_model_or_removing_a_dialogue_costs_no_control(lab):
    lab.pool = bundled_dialogues(8)
    lab.model("good")
    lab.model("weak")
    lab.judge("faithful", controls=True, control_share=1)
    lab.run()
    n_controls = sum(bool(result.control) for result in lab.results("verdicts"))
    lab.settings["models"]["zebra"] = lab.settings["models"].pop("good")
    assert lab.run() == []
    assert sum(bool(result.control) for result in lab.results("verdicts")) == n_controls
    del lab.pool[2:5]
    assert lab.run() == []


def test_a_corrected_pcm_rate_is_applied_to_stored_speech(lab):
    def stream(call):
        delta = {"content": "네", "audio": b64(noise(call.text, 1).tobytes())}
        return event_stream({"choices": [{"delta": delta}]}) if call.model == "good" else None

    lab.endpoint.override = stream
    model = lab.model("good", speaks=True, dialect="kanana")
    lab.model("weak", speaks=True)
    lab.judge("longer", modality="audio")
    lab.run()
    assert lab.values("SELECT DISTINCT audio_seconds FROM outputs WHERE model = 'good'") == [1]
    lab.publish()
    model["pcm_rate"] = 16_000
    assert lab.results("outputs")[0].audio.seconds == 1.5
    assert "verdicts/longer" in lab.cli("plan").stdout.partition("stale")[2]
    assert made(lab.run()) == {"longer judge": 4}
