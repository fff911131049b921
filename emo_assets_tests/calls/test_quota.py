"""Daily quotas, pace, money, and the one retry layer."""

import time
from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import count, pairwise
from zoneinfo import ZoneInfo

import pytest

from emo_assets.pipeline.rounds import Launch
from emo_assets.pipeline.settle import settle
from emo_assets.pipeline.stage import Asset
from emo_assets_tests.fakes.endpoint import Response, b64, error, event_stream, noise
from emo_assets_tests.lab import bundled_dialogues, free_port


@pytest.fixture
def clock(monkeypatch):
    def set_to(moment):
        seconds = datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo("Asia/Seoul")).timestamp()
        monkeypatch.setattr(time, "time", lambda: seconds)

    return set_to


def failing_first(times, response):
    tries = count()
    return lambda call: response if next(tries) < times else None


def finished_dialogues(lab):
    done = Counter(c.dialogue for c in lab.results("outputs") if c.state.status == "ok")
    return sorted((sample.category, n) for sample, n in done.items())


@pytest.fixture
def scarce(lab):
    lab.pool = sorted(bundled_dialogues(12), key=lambda sample: sample["category"])
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "text-ctx"]}
    lab.model("good", daily_calls=24, concurrency=8, quota_zone="Asia/Seoul", quota_reset="09:00")
    return lab


WHOLE_AND_BALANCED = sorted(
    (category, 4) for category in ["기쁨", "슬픔", "분노", "중립", "정", "한"]
)


def test_a_days_calls_complete_whole_dialogues_of_every_category(scarce, clock):
    clock("2027-01-04 23:00")
    assert scarce.plan()["models.good"]["days"] == 2
    assert len(scarce.run()) == 24
    assert finished_dialogues(scarce) == WHOLE_AND_BALANCED
    assert "Come back after 2027-01-05 09:00" in scarce.cli("status").stdout
    clock("2027-01-05 08:59")
    assert scarce.run() == []
    clock("2027-01-05 09:00")
    assert len(scarce.run()) == 24


def test_a_backfill_that_goes_variant_by_variant_is_as_fair(scarce):
    grid = scarce.grid()
    list(settle(grid, list(grid.partitions([Asset("artifacts", t) for t in grid.study.tasks]))))
    for variant in grid.study.variants:
        for task in grid.study.tasks:
            grid = scarce.grid()
            partitions = [
                s for s in grid.partitions([Asset("outputs", task, "good")]) if s.variant == variant
            ]
            list(settle(grid, partitions, Launch(shares_quota=True)))
    assert finished_dialogues(scarce) == WHOLE_AND_BALANCED


def test_retries_and_other_entries_on_the_endpoint_draw_on_one_quota(lab):
    lab.endpoint.override = failing_first(2, error(503))
    lab.model("good", daily_calls=5)
    lab.model("weak", daily_calls=5)
    assert len(lab.run()) == 5
    assert Counter(lab.states("outputs")) == {("ok", None): 3, ("pending", None): 1}


def test_requests_a_minute_are_spaced_out(lab):
    lab.pool = bundled_dialogues(5)
    lab.model("good", requests_per_minute=240)
    started = time.monotonic()
    moments = sorted(call.at for call in lab.run())
    assert all(moment - started >= 0.25 * index for index, moment in enumerate(moments))


@pytest.mark.parametrize("response", [error(429, "rate_limit_exceeded"), error(500), error(503)])
def test_a_passing_error_is_retried(lab, response):
    lab.endpoint.override = failing_first(3, response)
    lab.model("good")
    assert len(lab.run()) == 2 + 3
    assert set(lab.states("outputs")) == {("ok", None)}


def test_retry_after_is_honoured(lab):
    lab.endpoint.override = failing_first(1, error(429, Retry_After=1))
    lab.model("good", concurrency=1)
    first, second, _ = lab.run()
    assert second.at - first.at >= 1


def test_there_is_one_retry_layer_and_it_backs_off(lab):
    lab.pool = lab.pool[:1]
    lab.endpoint.override = lambda call: error(500)
    lab.model("good", max_retries=4)
    waits = [later.at - earlier.at for earlier, later in pairwise(lab.run())]
    assert len(waits) == 4 and all(wait >= 0.01 * 2**n for n, wait in enumerate(waits))
    assert lab.states("outputs") == [("failed", "server_error")]
    lab.endpoint.override = lambda call: None
    assert len(lab.run()) == 1


def test_a_timeout_is_retried(lab):
    slow = failing_first(1, True)
    lab.endpoint.override = lambda call: slow(call) and time.sleep(3)
    lab.model("good", timeout=1)
    lab.run()
    assert set(lab.states("outputs")) == {("ok", None)}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (error(429, "insufficient_quota"), "quota"),
        (error(429, Retry_After=7200), "quota"),
        (error(401, "invalid_api_key"), "bad_key"),
        (error(404, "model_not_found"), "model_gone"),
    ],
)
def test_a_lasting_error_stops_that_entry_at_once_and_the_others_go_on(lab, response, cause):
    lab.pool = bundled_dialogues(6)
    lab.endpoint.override = lambda call: response if call.model == "weak" else None
    lab.model("good")
    lab.model("weak", concurrency=1)
    assert Counter(call.model for call in lab.run()) == {"good": 6, "weak": 1}
    assert f"models.weak stopped ({cause})" in lab.cli("status").stdout
    assert Counter(lab.states("outputs")) == {("ok", None): 6, ("pending", None): 6}


def test_status_forgets_a_stop_that_is_over(lab):
    model = lab.model("good", daily_calls=1)
    lab.run()
    assert "Come back" in lab.cli("status").stdout
    model["daily_calls"] = 99
    assert "stopped" not in lab.cli("status").stdout
    lab.endpoint.override = failing_first(1, error(401))
    lab.run()
    lab.run()
    lab.pool = bundled_dialogues(3)
    assert "stopped" not in lab.cli("status").stdout


@pytest.mark.parametrize("concurrency", [1, 4, 32])
@pytest.mark.parametrize("status", [400, 500])
def test_a_broken_set_up_cannot_eat_the_days_quota(lab, status, concurrency):
    lab.pool = bundled_dialogues(56)
    lab.endpoint.override = lambda call: error(status, "unknown parameter")
    model = lab.model("good", concurrency=concurrency, daily_calls=56)
    assert len(lab.run()) == 10
    assert "stopped (failing): 10 calls in a row failed" in lab.cli("status").stdout
    lab.endpoint.override = lambda call: None
    model["params"] = {"mended": True}
    assert len(lab.run()) == 46


@pytest.mark.parametrize("status", [400, 500])
def test_dialogues_that_always_fail_do_not_stop_the_others(lab, status):
    lab.pool = [{"id": n, "category": "정", "turns": [f"{n}번 {n < 12}", "응"]} for n in range(24)]
    lab.endpoint.override = lambda call: error(status) if "True" in call.text else None
    lab.model("good", max_retries=1)
    lab.run()
    assert Counter(status for status, _ in lab.states("outputs")) == {"failed": 12, "ok": 12}


def test_a_server_that_is_down_costs_no_quota(lab):
    lab.model(
        "good", daily_calls=2, quota_name="shared", base_url=f"http://127.0.0.1:{free_port()}"
    )
    lab.run()
    assert "stopped (unreachable)" in lab.cli("status").stdout
    lab.settings["models"]["good"]["base_url"] = lab.endpoint.url
    assert len(lab.run()) == 2


def test_the_spending_cap_holds_under_concurrency_and_cost_records_it(lab):
    lab.pool = bundled_dialogues(20)
    lab.endpoint.latency = 0.02
    lab.model("good", concurrency=16, spending_cap=1.0, prices={"text_in": 1000, "text_out": 5000})
    assert len(lab.run()) == 6
    assert lab.run() == []
    sql = "SELECT n_calls, text_tokens_in, text_tokens_out, usd FROM cost"
    assert lab.values(sql) == [(6, 600, 60, pytest.approx(0.9))]
    assert lab.plan()["models.good"]["usd"] == pytest.approx(14 * 0.15)
    assert "over spending_cap" in lab.plan()["models.good"]["usd_basis"]


def test_a_finished_stream_is_kept_though_its_connection_stays_open(lab):
    lab.model("good", speaks=True, stream_audio=True, timeout=5)
    audio = {"data": b64(noise("a reply").tobytes()), "transcript": "그랬구나"}
    stream = event_stream({"choices": [{"delta": {"audio": audio}, "finish_reason": "stop"}]})
    lab.endpoint.override = lambda call: replace(stream, lingers=True)
    assert len(lab.run()) == 2 and set(lab.states("outputs")) == {("ok", None)}


def test_a_redirect_loop_stops_the_entry_with_its_cause(lab):
    lab.model("good", concurrency=1)
    lab.endpoint.override = lambda call: Response(b"", 307, {"Location": call.path})
    assert len(lab.run()) == 6 and "redirect" in lab.cli("status").stdout


def test_calls_from_before_the_quota_was_set_count(lab):
    lab.model("good")
    lab.run()
    lab.model("good", daily_calls=3)
    lab.pool = bundled_dialogues(6)
    assert len(lab.run()) == 1


def test_a_clock_that_is_set_back_holds_up_no_call(lab, monkeypatch):
    lab.model("good", requests_per_minute=600)
    now = time.time
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: now() + 9 * 3600)
        lab.run()
    lab.pool = bundled_dialogues(4)
    assert len(lab.run()) == 2
