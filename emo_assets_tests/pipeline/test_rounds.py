"""Steps that work side by side."""

import signal
import socket
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from emo_assets.calls.dispatch import Dispatch
from emo_assets.pipeline.rounds import Launch
from emo_assets.pipeline.settle import settle
from emo_assets.pipeline.stage import Asset
from emo_assets_tests.fakes.endpoint import error
from emo_assets_tests.lab import bundled_dialogues, wait_for


def step(lab, asset, sample_ids=None, **launch):
    grid = lab.grid()
    return list(settle(grid, list(grid.partitions([asset], sample_ids)), Launch(**launch)))


@pytest.mark.opt_in
def test_neither_the_voice_nor_a_slow_model_holds_back_what_is_ready(lab):
    lab.settings["variants"] = ["text-bare", "audio-neutral"]
    lab.hosted_voice()
    lab.model("good")
    lab.model("weak")
    lab.judge("faithful", anchor="human")
    was_judged, waited = threading.Event(), []

    def hold(call):
        if call.task == "judge":
            was_judged.set()
        elif call.model in ("voice", "weak"):
            waited.append(was_judged.wait(30))

    lab.endpoint.override = hold
    lab.emo("run")
    assert waited and all(waited)
    assert lab.values("SELECT DISTINCT status FROM verdicts") == ["ok"]
    assert not list((lab.data / "locks").glob("step-*"))


def test_a_broken_judge_is_stopped_although_its_calls_come_a_few_at_a_time(lab):
    lab.pool = bundled_dialogues(12)
    lab.model("good")
    lab.judge("faithful", max_retries=0, daily_calls=56)
    lab.endpoint.override = lambda call: error(500) if call.task == "judge" else None
    ids = list(lab.grid().dialogues)

    def one_more_reply():
        if ids:
            step(lab, Asset("outputs", "respond", "good"), [ids.pop(0)])
        return bool(ids)

    step(lab, Asset("verdicts", name="faithful"), is_fed=one_more_reply)
    assert sum(call.task == "judge" for call in lab.endpoint.calls) == 10


@pytest.fixture
def rationed(lab):
    lab.pool = bundled_dialogues(6)
    lab.settings["variants"] = ["text-bare", "audio-neutral"]
    lab.model("good", daily_calls=4)
    return lab


def answered(lab):
    return [
        (result.dialogue.id, result.variant) for result in lab.results("outputs") if result.text
    ]


def test_scarce_calls_keep_places_for_speech_that_is_on_its_way(rationed):
    rationed.hosted_voice()
    spoken, model = threading.Event(), Asset("outputs", "respond", "good")
    rationed.save()
    working = threading.Thread(
        target=lambda: step(rationed, model, is_fed=lambda: not spoken.is_set()), daemon=True
    )
    working.start()
    wait_for(lambda: len(answered(rationed)) >= 2)
    step(rationed, Asset("artifacts", "respond"))
    spoken.set()
    working.join()
    assert len(answered(rationed)) == 4 and len(dict(answered(rationed))) == 2


def test_a_models_day_does_not_wait_for_the_voices_quota(rationed):
    rationed.hosted_voice(daily_calls=0)
    step(rationed, Asset("artifacts", "respond"))
    step(rationed, Asset("outputs", "respond", "good"), shares_quota=True)
    assert [variant for _, variant in answered(rationed)] == ["text-bare"] * 4


def test_a_later_round_uses_the_connection_of_the_one_before(lab, monkeypatch):
    lab.model("good")
    grid, accepted, accept = lab.grid(), [], socket.socket.accept
    monkeypatch.setattr(socket.socket, "accept", lambda own: accepted.append(own) or accept(own))
    lab.settings["models"]["good"]["enabled"] = False
    lab.run()
    lab.settings["models"]["good"]["enabled"] = True
    calls = [call for result in lab.results("outputs") for call in result.state.needs]
    with closing(Dispatch(grid.study, grid.answers, calls[0], threading.Event())) as dispatch:
        assert [list(dispatch.run([call])) for call in calls] == [[call] for call in calls]
    assert (len(lab.endpoint.calls), len(accepted)) == (2, 1)


def test_speech_is_left_for_the_step_that_asked_for_it_to_decode_until_that_has_ended(lab):
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", modality="audio")
    step(lab, Asset("artifacts", "respond"))
    judged_by_round = []

    def models_that_decode_nothing():
        judged_by_round.append(sum(call.task == "judge" for call in lab.endpoint.calls))
        if len(judged_by_round) == 1:
            grid = lab.grid()
            for name in ("good", "weak"):
                results = [result for result in lab.results("outputs") if result.model == name]
                # Without a fault to look for, the first answers are not decoded to be weighed.
                needs = [call for result in results for call in result.state.needs]
                calls = [replace(call, fault=None) for call in needs]
                with closing(Dispatch(grid.study, grid.answers, calls[0], threading.Event())) as d:
                    list(d.run(calls))
        return len(judged_by_round) < 6

    step(lab, Asset("verdicts", name="faithful"), is_fed=models_that_decode_nothing)
    assert judged_by_round[:6] == [0] * 6
    assert set(lab.states("verdicts")) == {("ok", None)}


def test_two_signals_at_the_same_moment_still_wait_for_the_reply(lab):
    """A step gets a scheduler's SIGTERM, and from Dagster a SIGINT."""
    lab.pool = lab.pool[:1]
    lab.model("good")
    step(lab, Asset("artifacts", "respond"))
    both = {signal.SIGINT, signal.SIGTERM}

    def interrupt(call):
        # Sent to this thread, they wait for the main one, which then sees both.
        for number in both:
            signal.pthread_kill(threading.get_ident(), number)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.3)

    lab.endpoint.override = interrupt
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            step(lab, Asset("outputs", "respond", "good"))
    finally:
        signal.signal(signal.SIGTERM, before)
    assert lab.states("outputs") == [("ok", None)]
