"""OpenAI Realtime and Gemini Live, against stand-ins that hold to their SDKs' types."""

import base64
import signal

import pytest
import soundfile

from emo_assets.audio import load_clip
from emo_assets.providers import gemini_live, session
from emo_assets.store.store import Store
from emo_assets_tests.fakes import sessions
from emo_assets_tests.fakes.endpoint import GOOD
from emo_assets_tests.lab import bundled_dialogues, wait_for

KEY = "sk-a-key-for-sessions"
PRICES = {"text_in": 1, "text_out": 2, "audio_in": 10, "audio_out": 20}


def serving(kind, lab, tmp_path, monkeypatch):
    monkeypatch.setenv("SESSION_KEY", KEY)
    monkeypatch.setattr(gemini_live, "_LINGER_SECONDS", 0.2)
    is_live = kind == "gemini-live"
    tls = sessions.trusted_tls(tmp_path, monkeypatch) if is_live else None
    server = sessions.Live(tls) if is_live else sessions.Realtime()
    entry = {"kind": kind, "base_url": server.url, "api_key_env": "SESSION_KEY", "max_retries": 0}
    server.entry = lab.model("m", speaks=True, **entry)
    yield server
    server.close()


@pytest.fixture
def realtime(lab, tmp_path, monkeypatch):
    yield from serving("openai-realtime", lab, tmp_path, monkeypatch)


@pytest.fixture
def live(lab, tmp_path, monkeypatch):
    yield from serving("gemini-live", lab, tmp_path, monkeypatch)


@pytest.fixture(params=["realtime", "live"])
def server(request):
    return request.getfixturevalue(request.param)


def test_every_variant_is_answered_once_with_its_speech_price_and_delay(lab, server):
    lab.pool = bundled_dialogues(1)
    lab.settings |= {"tasks": ["classify", "respond"]}
    lab.settings["variants"] = ["text-bare", "image-bare", "audio-neutral"]
    lab.hosted_voice()
    server.entry["prices"], server.tamper = PRICES, sessions.slowly(0.2)
    lab.run()
    lab.run()
    assert len(server.sessions) == 6 and KEY in str(server.requests[0].headers)
    rows = lab.table("FROM outputs JOIN calls USING (call_key, task) WHERE owner = 'models.m'")
    assert len(rows) == 6
    for row in rows:
        assert row["usd"] == pytest.approx((520 + 500 * row["variant"].startswith("audio")) / 1e6)
        if row["task"] == "classify":
            assert (row["label"], row["audio_path"]) == ("기쁨", None)
        else:
            samples, rate = soundfile.read(row["audio_path"], dtype="int16")
            assert (row["text"], samples.tobytes(), rate) == (GOOD, sessions.SPEECH, 24_000)
            assert 0.2 < row["first_audio_seconds"] < row["seconds"]


def heard_by(lab, server):
    lab.pool, lab.settings["variants"] = bundled_dialogues(1), ["audio-neutral"]
    lab.hosted_voice()
    lab.run()
    return load_clip(next(lab.data.glob("artifacts/respond/*.wav"))), server.sessions[0]


def test_realtime_gets_the_whole_clip_at_24_khz_and_no_instructions_of_the_server(lab, realtime):
    clip, (update, create, _) = heard_by(lab, realtime)
    [sound] = (base64.b64decode(part.audio) for part in create.item.content if part.audio)
    assert len(sound) / 2 / 24_000 == pytest.approx(clip.seconds, abs=0.001)
    assert update.session.instructions and update.session.output_modalities == ["audio"]
    assert {answer["served"] for answer in Store(lab.data).answer_log} >= {"gpt-realtime-x-0101"}


def test_live_gets_the_whole_clip_in_one_activity(lab, live):
    clip, (setup, *inputs) = heard_by(lab, live)
    assert b"".join(own.audio.data for own in inputs if own.audio) == clip.samples.tobytes()
    assert setup.model == "models/m" and setup.output_audio_transcription is not None


def test_realtime_judges_speech_and_live_is_refused_as_a_judge(lab, realtime):
    lab.model("good", speaks=True)
    judge = lab.judge("j", kind="openai-realtime", base_url=realtime.url, modality="audio")
    lab.run()
    assert {result.choices["overall"] for result in lab.results("verdicts")} == {"1"}
    kinds = [part.type for part in realtime.sessions[-1][1].item.content]
    assert kinds == ["input_text", "input_audio", "input_text", "input_audio", "input_text"]
    judge["kind"] = "gemini-live"
    assert "cannot be used as a judge" in lab.cli("plan").stderr


@pytest.mark.parametrize("ending", ["drop", "close", "silence"])
def test_a_session_that_ends_early_is_no_short_answer_and_counts_as_paid(lab, server, ending):
    def cut(socket, events):
        yield from events[:3]
        if ending != "silence":
            socket.socket.shutdown(2) if ending == "drop" else socket.close()

    lab.pool, server.tamper, server.entry["timeout"] = lab.pool[:1], cut, 1.5
    lab.run()
    cause = "timeout" if ending == "silence" else "cut_stream"
    assert not (store := Store(lab.data)).answers and [m["cause"] for m in store.misses] == [cause]
    server.tamper = sessions.slowly(0)
    lab.run()
    assert [output.text for output in lab.results("outputs")] == [GOOD]


def test_a_drop_after_the_last_event_loses_nothing(lab, server):
    def then_drop(socket, events):
        yield from events
        socket.socket.shutdown(2)

    server.tamper = then_drop
    lab.run()
    assert [output.text for output in lab.results("outputs")] == [GOOD] * 2


def test_a_drop_before_lives_transcript_has_ended_is_no_answer(lab, live):
    def then_drop(socket, events):
        yield from events[:-2]
        socket.socket.shutdown(2)

    live.tamper = then_drop
    lab.run()
    assert set(lab.states("outputs")) == {("failed", "cut_stream")}


def test_try_proves_that_speech_arrives(lab, server):
    lab.settings["variants"] = ["text-bare", "audio-neutral"]
    lab.hosted_voice()
    tried = lab.cli("try")
    assert tried.exit_code == 0 and GOOD in tried.stdout, tried.output


def test_a_quota_and_a_cap_count_sessions(lab, server):
    lab.pool, server.entry["daily_calls"] = bundled_dialogues(6), 2
    lab.run()
    assert len(server.sessions) == 2
    server.entry |= {"daily_calls": 99, "prices": PRICES, "spending_cap": 4.5 * 520e-6}
    lab.run()
    assert len(server.sessions) == 4 and "spending_cap" in lab.cli("status").stdout


def test_a_refused_key_stops_the_entry(lab, server):
    server.status = 401
    lab.run()
    assert "Check api_key_env" in lab.cli("status").stdout


@pytest.mark.parametrize(
    ("last", "state"),
    [
        (sessions.done("incomplete", status_details={"reason": "content_filter"}), "refused"),
        (sessions.done("cancelled"), "cut_stream"),
        (sessions.done("failed", status_details={"error": {"type": "server_error"}}), "cut_stream"),
        (sessions.realtime_error("invalid_value", f"Not for {KEY}."), "rejected"),
    ],
)
def test_each_ending_of_realtime(lab, realtime, last, state):
    realtime.tamper = lambda socket, events: [*events[:-1], last]
    lab.run()
    assert {cause for _, cause in lab.states("outputs")} == {state}
    assert not [file for file in lab.data.rglob("*.jsonl") if KEY in file.read_text("utf-8")]


def test_a_reply_that_realtime_cut_at_its_limit_is_marked(lab, realtime):
    last = sessions.done("incomplete", status_details={"reason": "max_output_tokens"})
    realtime.tamper = lambda socket, events: [*events[:-1], last]
    lab.run()
    assert lab.values("SELECT DISTINCT is_truncated FROM outputs WHERE model = 'm'") == [True]


@pytest.mark.parametrize(
    ("code", "reason", "told"),
    [
        (1007, "API key not valid. Please pass a valid API key.", "the key was refused"),
        (1008, "models/m is not found for API version v1beta", "the model is unknown"),
        (1011, "You exceeded your current quota", "rate-limited"),
        (1007, "Request contains an invalid argument.", "rejected"),
    ],
)
def test_each_way_in_which_live_closes(lab, live, code, reason, told):
    live.tamper = lambda socket, events: socket.close(code, reason) or []
    lab.run()
    assert told in lab.cli("status").stdout


def test_a_missing_sdk_gives_the_install_command(lab, live, monkeypatch):
    monkeypatch.setattr(session, "find_spec", lambda name: None)
    lab.run()
    for command in ("status", "doctor"):
        assert "emo-assets[gemini]" in lab.cli(command).stdout


@pytest.mark.opt_in
def test_ctrl_c_keeps_the_sessions_that_are_open(lab, server):
    lab.pool, server.tamper = bundled_dialogues(12), sessions.slowly(2)
    with lab.start("run") as run:
        wait_for(lambda: len(server.sessions) == 4)
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert run.returncode == 3 and 4 <= len(Store(lab.data).answers) == len(server.sessions) < 12
