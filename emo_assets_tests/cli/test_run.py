"""`emo run` as a process: its exit codes, its faults, and its secrets."""

import json
import multiprocessing
import signal
import threading
import time
from urllib.parse import urlsplit

import pytest

from emo_assets.defs.private.step_events import NeverBlockingEvent
from emo_assets.store.store import Store
from emo_assets_tests import interruption
from emo_assets_tests.fakes.endpoint import Response, completion
from emo_assets_tests.lab import bundled_dialogues, wait_for
from emo_assets_tests.servers import kill_group


@pytest.fixture(scope="module")
def undisturbed(module_lab):
    lab = interruption.study(module_lab.folder, module_lab.endpoint)
    lab.endpoint.override = interruption.Unreliable()
    return len(lab.run()), lab.main_tables()


@pytest.mark.opt_in
def test_a_killed_and_then_interrupted_run_resumes_to_the_same_tables(lab, undisturbed):
    n_calls, results = undisturbed
    lab.endpoint.latency = 0.2
    lab = interruption.study(lab.folder, lab.endpoint)
    assert len(interruption.trial(lab, 0, n_calls, ["call"] * 3)) == 3
    assert lab.main_tables() == results


@pytest.mark.opt_in
def test_ctrl_c_waits_for_a_slow_reply_and_a_second_one_does_not(lab):
    lab.model("good")
    arrives = threading.Semaphore(0)
    lab.endpoint.override = lambda call: arrives.acquire(timeout=120) and None
    with lab.start("run") as run:
        wait_for(lambda: len(lab.endpoint.calls) == 2)
        kill_group(run, signal.SIGINT)
        time.sleep(3)
        arrives.release()
        wait_for(lambda: len(Store(lab.data).answers) == 1)
        assert run.poll() is None
        kill_group(run, signal.SIGINT)
        said = run.communicate(timeout=10)[1]
    arrives.release()
    assert run.returncode == 3 and "Ctrl-C again" in said and "Every answer is stored" not in said


@pytest.mark.opt_in
def test_a_folder_that_is_renamed_in_mid_run_ends_it_in_one_sentence_and_loses_nothing(lab):
    lab.pool = bundled_dialogues(8)
    lab.model("good", speaks=True, concurrency=3)
    arrives = threading.Event()
    lab.endpoint.override = lambda call: arrives.wait(120) and None
    with lab.start("run") as run:
        wait_for(lambda: len(lab.endpoint.calls) == 3)
        old, lab.folder = lab.folder, lab.folder.rename(lab.folder.with_name("renamed"))
        arrives.set()
        said = run.communicate(timeout=60)[1]
    assert run.returncode == 3 and "Traceback" not in said, said
    assert "was moved" in said.splitlines()[-1] and not list(old.glob("data/store"))
    assert len(lab.run()) == 5 and set(lab.states("outputs")) == {("ok", None)}


def _sleep_on(event, is_asleep):
    is_asleep.release()
    event.wait()


def test_a_step_that_died_asleep_does_not_hold_up_the_order_to_stop():
    """The event of `multiprocessing` never returns from this `set`."""
    context = multiprocessing.get_context("fork")
    event, is_asleep = NeverBlockingEvent(context), context.Semaphore(0)
    steps = [context.Process(target=_sleep_on, args=(event, is_asleep)) for _ in range(2)]
    for step in steps:
        step.start()
        is_asleep.acquire()
    time.sleep(0.1)
    steps[0].kill()
    steps[0].join()
    event.set()
    steps[1].join(10)
    assert steps[1].exitcode == 0 and event.is_set()


@pytest.mark.opt_in
def test_two_runs_at_once_make_each_call_once(lab, undisturbed):
    lab.endpoint.latency, lab.endpoint.override = 0.05, interruption.Unreliable()
    lab = interruption.study(lab.folder, lab.endpoint)
    runs = [lab.start("run"), lab.start("run")]
    said = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert (len(lab.endpoint.calls), lab.main_tables()) == undisturbed


def test_an_exhausted_quota_exits_3_with_tables_and_a_time_to_come_back(lab):
    lab.model("good", daily_calls=1)
    lab.judge("faithful", quota_name="its own")
    result = lab.emo_here("run", expect=3)
    assert "Come back after" in result.stderr and "Findings" in result.stdout
    counted = lab.cli("query", "SELECT DISTINCT n_samples FROM winrate_overall", "--format", "json")
    assert json.loads(counted.stdout) == [{"n_samples": 1}]


@pytest.mark.opt_in
def test_only_runs_one_model_and_a_slow_endpoint_holds_up_no_other(lab):
    lab.model("good")
    lab.model("weak")
    lab.model("hoarse")
    lab.judge("faithful", pairs=[["good", "human"]])
    lab.emo_here("run", "--only", "hoarse")
    assert {call.model for call in lab.endpoint.take()} == {"hoarse"}
    release = threading.Event()
    lab.endpoint.override = lambda call: call.model == "weak" and release.wait(120) and None
    with lab.start("run") as run:
        try:
            wait_for(
                lambda: sum(a["task"] == "judge" for a in Store(lab.data).answers.values()) == 4
            )
            assert lab.cli("query", "FROM outputs").exit_code == 0
        finally:
            release.set()
        run.communicate()
    assert run.returncode == 0


def test_the_ui_refuses_a_port_that_is_taken(lab):
    result = lab.cli("ui", "--port", urlsplit(lab.endpoint.url).port)
    assert result.exit_code == 2 and "is taken" in result.stderr


@pytest.mark.opt_in
def test_a_key_from_dotenv_reaches_its_endpoint_and_nothing_else(lab):
    key = "sk-test-0123456789abcdef"
    lab.save()
    (lab.folder / ".env").write_text(f"\ufeffMY_KEY={key}\r\n")
    echoes = [completion(f"your key is {key}"), Response({"error": f"bad request from {key}"}, 400)]
    lab.endpoint.override = lambda call: echoes.pop()
    lab.model("good", api_key_env="MY_KEY", concurrency=1)
    result = lab.emo("run")
    assert lab.endpoint.calls[0].headers["authorization"] == f"Bearer {key}"
    assert "bad request from" in result.stdout and key not in result.stdout + result.stderr
    files = [path for path in lab.data.rglob("*") if path.is_file()]
    assert not [path for path in files if key.encode() in path.read_bytes()]
