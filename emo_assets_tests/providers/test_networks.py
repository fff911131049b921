"""What lies between a lab and its endpoints, and the servers whose habits differ."""

import json
import tomllib

import pytest
from openai.types.audio import Transcription, transcription_create_params
from openai.types.chat import ChatCompletionChunk, completion_create_params
from pydantic import TypeAdapter

from emo_assets import bundle
from emo_assets.providers import network
from emo_assets.providers.decoding import decode
from emo_assets.providers.openai_chat import ChatEndpoint
from emo_assets.records import Raw
from emo_assets_tests.fakes.endpoint import (
    GOOD,
    Endpoint,
    Response,
    b64,
    error,
    event_stream,
    noise,
)
from emo_assets_tests.fakes.sessions import Realtime, trusted_tls
from emo_assets_tests.lab import free_port


def told(lab):
    lab.run()
    return lab.cli("status").stdout


@pytest.mark.parametrize("kind", ["openai", "openai-realtime"])
def test_an_unknown_authority_is_named(lab, tmp_path, kind):
    server = Realtime(trusted_tls(tmp_path))
    lab.model("good", kind=kind, base_url=server.url)
    assert "SSL_CERT_FILE" in told(lab) and "SSL_CERT_FILE" in lab.cli("doctor").stdout
    server.close()


def test_an_authority_in_ssl_cert_file_is_trusted(lab, tmp_path, monkeypatch):
    server = Realtime(trusted_tls(tmp_path, monkeypatch))
    server.status = 401
    lab.model("good", base_url=server.url)
    assert "the key was refused" in lab.cli("doctor").stdout
    server.close()


@pytest.fixture
def proxy(monkeypatch):
    server = Endpoint()
    server.override = lambda call: Response(b"<html>Access denied</html>", 403)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    yield server
    server.close()


def test_no_proxy_gets_a_call_to_this_machine(lab, proxy, monkeypatch):
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{free_port()}")
    server = Realtime()
    lab.model("good")
    lab.model("m", kind="openai-realtime", base_url=server.url)
    lab.run()
    assert set(lab.states("outputs")) == {("ok", None)} and not proxy.calls
    server.close()


@pytest.mark.parametrize("address", [None, "socks5://127.0.0.1:{}", "socks://127.0.0.1:{}"])
def test_a_proxy_that_fails_stops_the_entry_and_rejects_no_item(lab, proxy, monkeypatch, address):
    # As if the endpoint were on another machine.
    monkeypatch.setattr(network, "ip_address", int)
    if address:
        monkeypatch.setenv("http_proxy", address.format(free_port()))
    lab.model("good", max_retries=0)
    assert "the proxy" in told(lab) and set(lab.states("outputs")) == {("pending", None)}


def test_a_redirect_that_drops_the_body_gives_the_new_address(lab):
    moved = Response(b"", 301, {"Location": f"{lab.endpoint.url}/new/chat/completions"})
    lab.endpoint.override = lambda call: moved if call.body else Response(b"", 405)
    lab.model("good")
    assert f"redirects to {lab.endpoint.url}/new" in told(lab)


def test_a_server_that_says_not_to_retry_is_not_asked_again(lab):
    lab.endpoint.override = lambda call: error(500, x_should_retry="false")
    lab.model("good")
    assert len(lab.run()) == 2


def test_a_query_and_headers_reach_the_server_and_cost_no_call(lab, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "a-key-of-azure")
    url = f"{lab.endpoint.url}?api-version=1"
    entry = lab.model("good", base_url=url, headers={"api-key": "${AZURE_KEY}"})
    call, _ = lab.run()
    assert call.path == "/v1/chat/completions?api-version=1"
    assert call.headers["api-key"] == "a-key-of-azure" and "authorization" not in call.headers
    entry["base_url"] = f"{url}2"
    assert lab.run() == [] and set(lab.states("outputs")) == {("ok", None)}
    for wrong in (
        {"headers": {"api-key": "a-key-of-azure"}},
        {"base_url": f"{url}&key=a-key-of-azure"},
    ):
        lab.model("good", **wrong)
        refused = lab.cli("plan")
        assert ".env" in refused.stderr and "a-key-of-azure" not in refused.output


@pytest.mark.parametrize(
    ("host", "variable"),
    [
        ("jp.api.openai.com", "OPENAI_API_KEY"),
        ("api.openai.com.example", None),
        ("dashscope-intl.aliyuncs.com", "DASHSCOPE_API_KEY"),
    ],
)
def test_a_makers_key_is_for_its_own_hosts(host, variable):
    engine = ChatEndpoint(kind="openai", model="m", base_url=f"https://{host}/v1")
    assert engine.key_variable == variable


def chunk(**delta):
    choice = {"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}
    fields = {"id": "1", "created": 0, "model": "m", "object": "chat.completion.chunk"}
    return ChatCompletionChunk(**fields, choices=[choice]).to_dict()


def streamed(call):
    assert call.body["stream"] and call.body["stream_options"] == {"include_usage": True}
    TypeAdapter(completion_create_params.CompletionCreateParamsStreaming).validate_python(call.body)
    sound = [chunk(audio={"data": b64(noise("a", 0.9).tobytes())})] * ("audio" in call.body)
    return event_stream(chunk(content=GOOD), *sound, chunk())


@pytest.mark.parametrize("settings", [{"dialect": "openrouter"}, {"stream_audio": True}])
def test_speech_in_a_stream_is_asked_for_as_pcm(lab, settings):
    lab.endpoint.override = streamed
    lab.model("m", speaks=True, **settings)
    assert {call.body["audio"]["format"] for call in lab.run()} == {"pcm16"}
    assert set(lab.states("outputs")) == {("ok", None)}


def test_openrouters_names_and_voices(lab):
    lab.settings["variants"] = ["text-bare", "audio-neutral"]
    lab.hosted_voice(dialect="openrouter")
    lab.model("m", model="openai/gpt-audio-1.5")
    calls = lab.run()
    assert {call.body["response_format"] for call in calls if call.task == "speak"} == {"pcm"}
    assert all(call.sounds for call in calls if call.task == "respond")


def test_dashscope_always_streams_takes_a_data_url_and_waits_out_its_minute(lab):
    limits = iter([error(429, "insufficient_quota")])
    lab.endpoint.override = lambda call: (
        None if call.task == "speak" else next(limits, None) or streamed(call)
    )
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["audio-neutral"]}
    lab.hosted_voice()
    lab.model("m", speaks=True, dialect="dashscope")
    sounds = [p["input_audio"]["data"] for c in lab.run() for p in c.parts if "input_audio" in p]
    assert len(sounds) == 5 and all(sound.startswith("data:;base64,UklGR") for sound in sounds)
    assert set(lab.states("outputs")) == {("ok", None)}


def test_the_first_sound_of_a_stream_is_timed_and_reported(lab):
    def pausing(call):
        *opening, sound, end, done, _ = streamed(call).body.split(b"\n\n")
        pieces = [b"\n\n".join([*own, b""]) for own in (opening, [sound], [end, done])]
        return Response(b"".join(pieces), pieces=pieces, drip=0.4)

    lab.endpoint.override = pausing
    lab.model("m", speaks=True, stream_audio=True)
    lab.run()
    for first, whole in lab.values("SELECT first_audio_seconds, seconds FROM calls"):
        assert 0.4 <= first <= whole - 0.3
    lab.cli("report")
    table = (lab.data / "report/tables/paper/seconds-to-the-first-sound.csv").read_text("utf-8-sig")
    assert table.startswith("model,n,median,90th percentile") and "m,2,0." in table


def test_ollama_gets_its_own_keys_and_no_prompt_past_its_context(lab):
    lab.pool[0]["turns"][0]["text"] = "긴 이야기 " * 800
    entry = lab.model("good", dialect="ollama", params={"max_completion_tokens": 9}, daily_calls=2)
    [call] = lab.run()
    assert call.body["max_tokens"] == 9 and lab.states("outputs")[0] == ("failed", "too_long")
    entry["context_tokens"] = 16_000
    assert len(lab.run()) == 1
    lab.endpoint.override = lambda call: Response({"data": [{"id": "good:latest"}]})
    assert lab.cli("doctor").exit_code == 0
    assert ChatEndpoint(
        kind="openai", model="m", base_url="http://gpu:11434/v1"
    ).quirks.context_tokens


@pytest.mark.parametrize("reason", ["OTHER", "CONTINUATION"])
def test_gemini_speech_that_breaks_off_is_not_whole(lab, reason):
    part = {
        "inlineData": {"mimeType": "audio/L16;rate=24000", "data": b64(noise("a", 5).tobytes())}
    }
    body = {"candidates": [{"content": {"parts": [part]}, "finishReason": reason}]}
    assert decode(Raw("gemini", json.dumps(body).encode())).truncated
    lab.endpoint.override = lambda call: Response(body)
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice(kind="gemini-tts", max_retries=0)
    lab.run()
    assert {cause for _, cause in lab.states("artifacts")} == {"cut_stream"}


def test_a_server_transcribes_for_ears_and_intelligibility(lab):
    def transcribe(call):
        if call.path.endswith("/audio/transcriptions"):
            known = transcription_create_params.TranscriptionCreateParamsBase.__annotations__
            assert call.body.keys() <= known.keys() and call.body["language"] == "ko"
            assert call.body["file"].startswith(b"RIFF")
            return Response(Transcription(text="밥은 먹었니").to_dict())

    ears = lab.engine("whisper", kind="openai-transcription")
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings |= {"variants": ["audio-neutral"], "intelligibility": ears}
    lab.endpoint.override = transcribe
    lab.model("good", ears=ears)
    heard, asked = lab.run()
    assert heard.model == "whisper" and "밥은 먹었니" in asked.text and not asked.sounds
    assert lab.values("SELECT median_character_error_rate FROM intelligibility") == [0]


def test_the_template_of_endpoints_needs_no_local_model(lab):
    lab.settings = tomllib.loads(bundle.TEMPLATES["endpoints"].read_text("utf-8")) | {
        "pool": "pool.json"
    }
    assert all(engine.host for _, engine in lab.study().engines())
    assert all(row["calls"] for row in lab.plan().values())
