"""What real servers and gateways send: the cases of `cases/servers.jsonl`, and their relatives."""

import json
import time
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from emo_assets.calls import retry
from emo_assets.records import Raw
from emo_assets.store.store import Store
from emo_assets_tests import cases
from emo_assets_tests.fakes.endpoint import Response, completion, error, event_stream
from emo_assets_tests.lab import bundled_dialogues

SENT = {
    case["name"]: Response(case["body"], case["status"]) for case in cases.read("servers.jsonl")
}
REPLY = "많이 힘들었겠다."
PAGE = Response(b"<html><style>p {}</style><h1>502 Bad Gateway</h1></html>")


def always(lab, response, task=None):
    lab.endpoint.override = lambda call: response if task in (None, call.task) else None


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def google_limit(*quota_ids, delay):
    details = [{"violations": [{"quotaId": name} for name in quota_ids]}, {"retryDelay": delay}]
    message = "You exceeded your quota. Check your limits per minute and per day."
    return Response({"error": {"code": 429, "message": message, "details": details}}, 429)


@pytest.mark.parametrize(
    "response",
    [
        SENT["think-in-reply"],
        SENT["think-no-opening"],
        SENT["harmony"],
        completion(f"[THINK]I am Qwen[/THINK]{REPLY}"),
        completion(f"<|channel>thought\nI am Qwen<channel|>{REPLY}"),
        completion(REPLY, reasoning_content="I am Qwen"),
        completion([{"thinking": [{"text": "I am Qwen"}]}, {"text": REPLY}]),
        event_stream(
            chunk(reasoning="I am"), chunk(content="<thi"), chunk(content=f"nk>Qwen</think>{REPLY}")
        ),
    ],
)
def test_reasoning_is_kept_apart_and_is_neither_judged_nor_spoken(lab, response):
    lab.pool = lab.pool[:1]
    always(lab, response, "respond")
    lab.model("good", speaks=True, voice=lab.engine("voice", kind="openai-speech"))
    lab.judge("faithful")
    _, spoken, *judged = lab.run()
    [result] = lab.results("outputs")
    assert result.text == spoken.text == REPLY and result.reasoning
    assert f"Reply 1:\n{REPLY}\n\nReply 2" in "".join(call.text for call in judged)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (SENT["think-only"], "token_limit"),
        (SENT["budget-spent-thinking"], "token_limit"),
        (SENT["safety-finish"], "refused"),
        (SENT["filter-no-message"], "refused"),
        (completion("", finish="content_filter: PROHIBITED_CONTENT"), "refused"),
        (event_stream(chunk(content="슬픔"), chunk("SAFETY")), "refused"),
        (SENT["moderation-403"], "refused"),
    ],
)
def test_a_cut_thought_or_a_safety_stop_is_a_wrong_label_and_no_reply(lab, response, cause):
    lab.settings["tasks"] = ["classify", "respond"]
    spoilt = lab.pool[0]["turns"][0]["text"]
    lab.endpoint.override = lambda call: response if spoilt in call.text else None
    lab.model("good")
    lab.judge("faithful")
    assert Counter(call.model for call in lab.run()) == {"good": 4, "faithful": 2}
    assert lab.states("outputs") == [("failed", cause)] * 2 + [("ok", None)] * 2
    assert lab.results("outputs")[0].label == "unparsed"


@pytest.mark.parametrize(
    ("name", "cause"), [("draft-in-cut-think", "truncated"), ("scores-per-reply", "malformed")]
)
def test_a_draft_or_a_sheet_of_marks_is_no_verdict(lab, name, cause):
    always(lab, SENT[name], "judge")
    lab.model("good")
    lab.judge("faithful")
    lab.run()
    assert set(lab.states("verdicts")) == {("failed", cause)}
    assert cause != "truncated" or "token limit" in lab.cli("status").stdout


@pytest.mark.parametrize(
    "response",
    [
        SENT["partial-then-error"],
        SENT["error-in-200"],
        PAGE,
        Response(b"upstream connect error"),
        Response({"object": "error", "message": "engine died"}),
        event_stream(chunk(content="정말"), {"error": {"message": "overloaded"}}),
    ],
)
def test_an_error_inside_200_is_retried_and_never_stored(lab, response):
    lab.pool = lab.pool[:1]
    lab.settings["variants"] = ["audio-neutral"]
    lab.pool[0]["turns"] = ["밥은?", "응"]
    seen = set()
    lab.endpoint.override = lambda c: None if c.task in seen else seen.add(c.task) or response
    lab.hosted_voice()
    lab.model("good")
    if response.body == b"upstream connect error":
        seen.add("speak")  # nothing tells plain text from a sound file but decoding it
    lab.run()
    assert lab.states("outputs") == [("ok", None)] and len(Store(lab.data).answers) == 2


def test_a_stored_error_is_no_answer_and_is_not_scored(lab):
    lab.settings["tasks"] = ["classify"]
    lab.model("good")
    lab.run()
    store, lab.pool = Store(lab.data), bundled_dialogues(3)
    lab.endpoint.override = lambda call: error(500)
    lab.run()
    [call] = lab.results("outputs")[2].state.needs
    body = json.dumps(SENT["partial-then-error"].body).encode()
    about = {"owner": call.entry, "task": "classify", "account": "good", "prices": None}
    about |= {"host": None, "engine": None, "served": None, "defaults": 3}
    store.add_answer(Raw("chat", body), key=call.key, attempt=0, **about)
    result = lab.results("outputs")[2]
    assert (result.state.cause, result.state.detail) == ("server_error", "Upstream went away.")
    assert result.label is None and result.text is None and result.state.retry


@pytest.mark.parametrize(
    ("response", "cause", "words"),
    [
        (SENT["daily-error-in-200"], "quota", "Your allowance per day is used"),
        (SENT["no-access-403"], "model_gone", "This project has no access to the model"),
        (error(401, "Wrong key sk-a-long****-end given"), "bad_key", "Wrong key [key] given"),
        (error(403, "This API key is disabled"), "bad_key", "This API key is disabled"),
    ],
)
def test_a_stop_costs_one_call_and_shows_the_servers_words(
    lab, monkeypatch, response, cause, words
):
    monkeypatch.setenv("KEY", "sk-a-long-secret-with-an-end")
    always(lab, response)
    lab.model("good", concurrency=1, api_key_env="KEY")
    assert len(lab.run()) == 1
    assert set(lab.states("outputs")) == {("pending", None)}
    status = lab.cli("status").stdout
    assert f"stopped ({cause})" in status and words in status


@pytest.mark.parametrize(
    "response",
    [google_limit("RequestsPerMinute", delay="0.4s"), error(429), SENT["error-in-200"]],
)
def test_a_limit_per_minute_is_waited_out_by_one_request_at_a_time(lab, response):
    lab.pool = bundled_dialogues(8)
    lab.model("good", max_retries=1, concurrency=4)
    lab.save()
    lab.endpoint.override = lambda c: response if c.at < lab.endpoint.calls[0].at + 1 else None
    assert len(lab.run()) <= 8 + 4 + 7
    assert set(lab.states("outputs")) == {("ok", None)}


def test_the_wait_in_a_listed_body_is_honoured(lab):
    body = json.loads(json.dumps(SENT["retry-delay-in-body"].body).replace("30s", "1s"))
    limits = [Response(body, 429)]
    lab.endpoint.override = lambda call: limits.pop() if limits else None
    lab.model("good", concurrency=1)
    first, second, _ = lab.run()
    assert second.at - first.at >= 1


def test_a_limit_that_outlasts_all_patience_stops_the_entry(lab, monkeypatch):
    monkeypatch.setattr(retry, "PATIENCE_SECONDS", 0.3)
    always(lab, error(429, "slow down"))
    lab.model("good")
    calls = lab.run()
    assert calls[-1].at - calls[0].at >= 0.3 and "slow down" in lab.cli("status").stdout


def test_googles_quota_id_decides_over_its_short_delay(lab):
    always(lab, google_limit("RequestsPerMinute", "RequestsPerDayPerModel", delay="41s"))
    lab.model("good", concurrency=1)
    assert len(lab.run()) == 1
    until = datetime.fromisoformat(Store(lab.data).stops[0]["until"])
    assert until.astimezone(ZoneInfo("America/Los_Angeles")).strftime("%H:%M") == "00:00"
    assert 0 < until.timestamp() - time.time() <= 25 * 3600


def test_timeout_bounds_a_reply_that_drips(lab):
    always(lab, Response(completion(REPLY).body, drip=0.05))
    lab.model("good", timeout=0.5, max_retries=0)
    started = time.monotonic()
    lab.run()
    assert time.monotonic() - started < 5 and set(lab.states("outputs")) == {("failed", "timeout")}


def test_thinking_is_billed_and_an_unknown_cost_is_empty(lab):
    mute = Response({"choices": completion("슬픔").body["choices"]})
    lab.endpoint.override = lambda c: SENT["hidden-thinking-tokens"] if c.model == "good" else mute
    lab.pool = bundled_dialogues(4)
    prices = {"text_in": 1, "text_out": 10}
    lab.model("good", prices=prices, spending_cap=0.025)
    lab.model("weak", prices=prices)
    lab.run()
    assert lab.values("SELECT n_calls, text_tokens_out, usd FROM cost") == [
        (2, 2 * 1010, pytest.approx(2 * 0.0102)),
        (4, None, None),
    ]
    lab.pool = bundled_dialogues(5)
    assert lab.plan()["models.weak"]["usd"] is None


@pytest.mark.opt_in
def test_an_entry_with_no_usable_answer_is_named_first(lab):
    lab.endpoint.override = lambda c: (
        error(400, "<b>Unknown</b> knob") if c.model == "weak" else None
    )
    lab.model("good", speaks=True)
    lab.model("weak")
    printed = lab.emo_here("run").stdout
    assert printed.startswith("models.weak gave no usable answer (rejected): HTTP 400: <b>Unknown")
    page = (lab.data / "report" / "index.html").read_text().partition("<main>")[2]
    assert page.strip().startswith('<p class="warning"><b>models.weak gave no usable answer')
    assert "&lt;b&gt;Unknown&lt;/b&gt; knob" in page and "models.good gave" not in page + printed


def test_speech_that_is_too_short_is_flagged_without_whisper(lab):
    text = "많이 힘들었겠다. 오늘은 푹 쉬어. 내일 다시 이야기하자."
    speech = (cases.FOLDER / "speech-too-short.wav").read_bytes()
    lab.endpoint.override = lambda c: completion(text if c.model == "weak" else "응", speech)
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.run()
    flagged = "SELECT model, n_stops_early, median_character_error_rate FROM intelligibility"
    assert lab.values(flagged) == [("good", 0, None), ("weak", 2, None)]
