"""Worker processes and their devices."""

import json
from collections import Counter
from itertools import pairwise

import psutil
import pytest

from emo_assets_tests.fakes.worker import fake_python
from emo_assets_tests.lab import Lab, wait_for

pytestmark = pytest.mark.usefixtures("cards")


def omni(lab, name, words, **settings):
    lab.pool = [
        {"id": n, "category": "정", "turns": [f"{word} {n}", "네"]} for n, word in enumerate(words)
    ]
    lab.settings["models"][name] = {
        "kind": "qwen-omni",
        "model": name,
        "python": fake_python(lab.folder.parent),
        "outputs": ["text", "audio"],
    } | settings


def events(lab, *kinds):
    log = lab.folder / "workers.jsonl"
    entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
    return [entry for entry in entries if not kinds or entry["event"] in kinds]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_model_is_loaded_once_and_only_if_there_is_work(lab):
    lab.settings["tasks"] = ["classify", "respond"]
    omni(lab, "m", "abc")
    lab.run()
    lab.run()
    assert Counter(entry["event"] for entry in events(lab)) == {"load": 1, "start": 6, "end": 6}
    assert is_gone(events(lab)[0]["pid"])


@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_crash_a_hang_or_a_lack_of_memory_costs_that_item_only(lab, batch_size):
    omni(
        lab, "m", ["a", "CRASH", "b", "MEMORY", "c", "HANG", "d"], timeout=2, batch_size=batch_size
    )
    lab.run()
    causes = [cause for _, cause in lab.states("outputs")]
    assert causes == [None, "crash", None, "out_of_memory", None, "timeout", None]
    assert len(events(lab, "end")) == 4
    assert all(is_gone(entry["pid"]) for entry in events(lab, "load"))


@pytest.mark.opt_in
def test_text_without_speech_keeps_its_text_and_can_be_retried_alone(lab):
    omni(lab, "m", ["MUTE", "a"])
    assert "no_audio" in lab.emo_here("run").stdout
    assert lab.values("SELECT status, text FROM outputs WHERE model = 'm'") == [
        ("no_audio", "대답"),
        ("ok", "대답"),
    ]
    lab.emo_here("run", "--retry-failed")
    assert len(events(lab, "end")) == 3 and set(lab.states("outputs")) == {("ok", None)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"model": "absent"}, "no such weights"), ({"python": "envs/m"}, "emo env")],
)
def test_a_model_that_cannot_start_says_why_and_leaves_its_work_pending(lab, settings, message):
    omni(lab, "m", "ab", **settings)
    lab.run()
    assert message in lab.cli("status").stdout
    assert set(lab.states("outputs")) == {("pending", None)}


@pytest.mark.opt_in
def test_models_run_side_by_side_and_replicas_take_over_a_freed_gpu(lab):
    lab.settings["gpus"] = [0, 1, 2, 3]
    omni(lab, "slow", "a" * 24, replicas=4, params={"seconds": 1})
    omni(lab, "quick", "a" * 24, replicas=2, params={"seconds": 0.05})
    lab.emo("run")
    assert Counter(entry["model"] for entry in events(lab, "end")) == {"slow": 24, "quick": 24}
    assert {entry["gpu"] for entry in events(lab, "end") if entry["model"] == "slow"} == set("0123")
    assert_no_shared_device(events(lab))


def assert_no_shared_device(entries):
    """In time order, a device's events come worker after worker."""
    for gpu in {entry["gpu"] for entry in entries}:
        pids = [e["pid"] for e in sorted(entries, key=lambda e: e["at"]) if e["gpu"] == gpu]
        assert sum(a != b for a, b in pairwise(pids)) == len(set(pids)) - 1


@pytest.mark.opt_in
def test_two_studies_never_share_a_device_and_kill_9_frees_it(lab):
    other = Lab(lab.folder.with_name("other"), lab.endpoint)
    lab.settings["gpus"] = other.settings["gpus"] = [0]
    omni(lab, "m", ["a", "HANG"])
    omni(other, "m", "ab")
    with lab.start("run") as holder:
        try:
            wait_for(lambda: len(events(lab, "start")) == 2)
            waiter = other.start("run")
            next(line for line in waiter.stderr if "to do" in line)
            with pytest.raises(AssertionError):
                wait_for(lambda: events(other), seconds=1)
            family = psutil.Process(holder.pid).children(recursive=True)
        finally:
            holder.kill()
        wait_for(lambda: all(is_gone(process.pid) for process in family), 20)
    waiter.communicate()
    assert waiter.returncode == 0 and len(events(other, "end")) == 2
    assert lab.states("outputs") == [("ok", None), ("pending", None)]


def test_a_cascade_and_a_transcript_judge_are_labelled_and_each_clip_is_heard_once(lab):
    python = fake_python(lab.folder.parent)
    ears = {"model": "ears", "python": python}
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings |= {"variants": ["audio-neutral"], "intelligibility": ears}
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True, ears=ears, voice="espeak")
    lab.judge("first", modality="audio", ears=ears)
    calls = lab.run()
    assert [call.model for call in calls if call.sounds] == ["good"]
    assert len(events(lab, "end")) == 3
    assert lab.values("SELECT model, heard FROM outputs WHERE is_cascade") == [
        ("weak", "밥은 먹었니")
    ]
    axes = lab.values("SELECT DISTINCT axis, via_transcript FROM winrate_overall ORDER BY 1")
    assert axes == [("context", True), ("empathy", True), ("overall", True)]
    rates = dict(lab.values("SELECT model, median_character_error_rate FROM intelligibility"))
    assert rates["(stimuli)"] == 0 and rates["good"] > 0.8
