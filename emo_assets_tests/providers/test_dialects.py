"""What each kind of server is sent, and how its replies are read."""

import base64
import io
import json

import numpy as np
import pytest
import soundfile

from emo_assets_tests import cases
from emo_assets_tests.fakes.endpoint import Response, b64, completion, event_stream, noise, wav_of

PCM = noise("pcm", 0.5)


@pytest.fixture(autouse=True)
def one_dialogue(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def spoken_reply(lab):
    [result] = lab.results("outputs")
    samples, rate = soundfile.read(result.audio.path, dtype="int16")
    return result.text, samples.tolist(), rate


def extras(call):
    return {key: value for key, value in call.body.items() if key not in ("model", "messages")}


def test_openai_gets_a_data_url_a_wav_and_a_request_for_speech(lab):
    lab.settings["variants"] = ["image-bare", "audio-neutral"]
    lab.model("good", speaks=True, concurrency=1)
    seen, heard = lab.run()
    files = lab.data / "artifacts" / "respond"
    assert seen.parts[1]["image_url"]["url"] == "data:image/png;base64," + b64(
        (files / "x-image.png").read_bytes()
    )
    assert heard.sounds == [(files / "x-neutral.wav").read_bytes()]
    assert extras(heard) == {
        "modalities": ["text", "audio"],
        "audio": {"voice": "alloy", "format": "wav"},
    }


def test_calls_run_concurrently(lab):
    lab.pool = [lab.pool[0] | {"id": n, "turns": [f"{n}번", "네"]} for n in range(6)]
    lab.endpoint.latency = 3
    lab.model("good", concurrency=6)
    moments = [call.at for call in lab.run()]
    assert max(moments) - min(moments) < lab.endpoint.latency


@pytest.mark.parametrize("wrap", [lambda s: s, lambda s: {"data": s}, lambda s: {"audio": s}])
def test_kanana_takes_bare_base64_and_streams_raw_pcm(lab, wrap):
    pcm = PCM.tobytes()
    chunks = [delta(audio=wrap(b64(chunk))) for chunk in (pcm[:1001], pcm[1001:])]
    lab.endpoint.override = lambda call: event_stream(
        delta(content="먹었"), {"choices": []}, *chunks, delta(content="어요")
    )
    lab.settings["variants"] = ["image-bare"]
    lab.model("good", speaks=True, dialect="kanana")
    [call] = lab.run()
    assert base64.b64decode(call.parts[1]["image_url"]["url"], validate=True).startswith(b"\x89PNG")
    assert extras(call) == {
        "modalities": ["text", "audio"],
        "audio": {"voice": "preset_spk_1"},
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert spoken_reply(lab) == ("먹었어요", PCM.tolist(), 24_000)


def test_a_stream_that_ends_early_is_asked_again(lab):
    streams = [
        event_stream(delta(content="다 말했다")),
        event_stream(delta(content="반"), done=False),
    ]
    lab.endpoint.override = lambda call: streams.pop()
    lab.model("good", dialect="kanana")
    assert len(lab.run()) == 2
    assert lab.results("outputs")[0].text == "다 말했다"


def test_kananas_length_limit_is_checked_before_a_call_is_spent(lab):
    lab.settings["variants"] = ["audio-neutral"]
    file = lab.data / "artifacts" / "respond" / "x-neutral.wav"
    file.parent.mkdir(parents=True)
    file.write_bytes(wav_of(noise("long", 61)))
    model = lab.model("good", dialect="kanana")
    assert lab.run() == []
    assert lab.states("outputs") == [("failed", "too_long")]
    model["max_audio_seconds"] = 90
    [call] = lab.run()
    assert soundfile.info(io.BytesIO(call.sounds[0])).samplerate == 16_000


def test_vllm_omni_is_told_when_not_to_speak_and_may_speak_in_a_second_choice(lab):
    choices = [{"message": {"content": "네"}}, {"message": {"audio": {"data": b64(wav_of(PCM))}}}]
    lab.endpoint.override = lambda call: Response({"choices": choices})
    model = lab.model("good", dialect="vllm-omni", speaker="Ethan")
    assert extras(lab.run()[0]) == {"modalities": ["text"]}
    model["outputs"] = ["text", "audio"]
    assert lab.run()[0].body["voice"] == "Ethan"
    assert spoken_reply(lab) == ("네", PCM.tolist(), 24_000)


def test_vllm_omni_streams_whole_files_in_the_content(lab):
    halves = [delta(content=b64(wav_of(half))) | {"modality": "audio"} for half in np.split(PCM, 2)]
    lab.endpoint.override = lambda call: event_stream(delta(content="네"), *halves)
    lab.model("good", speaks=True, dialect="vllm-omni", stream_audio=True)
    lab.run()
    assert spoken_reply(lab) == ("네", PCM.tolist(), 24_000)


def test_a_missing_projector_in_llama_server_is_not_retried(lab):
    lab.endpoint.override = lambda call: Response(b"audio input is not supported", 500)
    lab.model("good", dialect="llama-server")
    assert len(lab.run()) == 1
    assert lab.states("outputs") == [("failed", "rejected")]


@pytest.mark.parametrize(
    ("dialect", "modality", "keys"),
    [
        ("openai", "text", {"response_format"}),
        ("openai", "audio", {"tools", "tool_choice", "modalities"}),
        ("gemini", "audio", {"tools", "tool_choice"}),
        ("vllm", "text", {"response_format"}),
        ("llama-server", "text", {"response_format"}),
    ],
)
def test_a_judge_is_sent_only_what_it_accepts(lab, dialect, modality, keys):
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", dialect=dialect, modality=modality, pairs=[["good", "weak"]])
    call = lab.run()[-1]
    assert set(extras(call)) == keys and "strict" not in json.dumps(call.body.get("tools"))
    assert [result.choices["overall"] for result in lab.results("verdicts")] == ["1", "2"]


def test_the_retry_of_an_audio_judge_carries_the_audio_again(lab):
    lab.endpoint.override = lambda call: completion("?") if call.task == "judge" else None
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", modality="audio")
    assert [len(call.sounds) for call in lab.run() if call.task == "judge"] == [2] * 4


@pytest.mark.parametrize(
    "inline",
    [{"data": b64(wav_of(PCM))}, {"data": b64(PCM.tobytes()), "mimeType": "audio/L16;rate=24000"}],
)
def test_gemini_tts_gets_the_tone_apart_from_the_text(lab, monkeypatch, inline):
    monkeypatch.setenv("VOICE_KEY", "a-key-for-the-voice")
    lab.endpoint.override = lambda c: Response(
        {"candidates": [{"content": {"parts": [{"inlineData": inline}]}}]}
    )
    lab.settings["variants"] = ["audio-emotion"]
    lab.hosted_voice(kind="gemini-tts", api_key_env="VOICE_KEY")
    [call] = lab.run()
    assert call.path == "/v1/models/voice:generateContent"
    assert call.headers["x-goog-api-key"] == "a-key-for-the-voice"
    [part] = call.body["contents"][0]["parts"]
    assert part["text"] == "밥은 먹었니" and "fondly" in part["speech_metadata"]["style"]
    assert lab.results("artifacts")[0].content.seconds == pytest.approx(0.5)


def test_hosted_speech_is_stored_and_budgeted_like_any_call(lab):
    lab.settings["variants"] = ["audio-neutral", "audio-emotion"]
    lab.hosted_voice(daily_calls=1, prices={"per_call": 0.25})
    assert len(lab.run()) == 1
    assert lab.states("artifacts") == [("ok", None), ("pending", None)]
    assert lab.values("SELECT owner, usd FROM cost") == [("tts", 0.25)]


def test_a_contestant_can_read_the_stimuli_aloud_and_the_report_says_so(lab):
    lab.settings |= {"variants": ["audio-emotion"], "tts": {"kind": "model", "model": "good"}}
    lab.model("good", speaks=True)
    reading, answering = lab.run()
    assert reading.task == "speak" and "fondly" in reading.text and len(answering.sounds) == 1
    lab.cli("report")
    assert (
        "A contestant, good, voiced the stimuli" in (lab.data / "report" / "index.html").read_text()
    )


def test_openais_key_goes_to_no_other_server(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    lab.model("good")
    assert "sk-for" not in str(lab.run()[0].headers)


def test_a_header_in_the_first_chunk_alone_gives_the_rate_of_all(lab):
    stream = (cases.FOLDER / "header-in-first-chunk.sse").read_bytes()
    words = event_stream(delta(content="네"), done=False).body
    lab.endpoint.override = lambda call: Response(words + stream)
    lab.model("good", speaks=True, dialect="kanana", params={"stream_options": False})
    assert "stream_options" not in lab.run()[0].body
    _, samples, rate = spoken_reply(lab)
    assert (len(samples), rate) == (16_000, 8_000)


def gemini_says(**candidate):
    return Response({"candidates": [candidate]})


SPOKEN = {"parts": [{"inlineData": {"data": b64(wav_of(PCM))}}]}


def test_gemini_speaks_a_whole_dialogue_in_one_call(lab):
    lab.pool[0]["turns"] = ["하나", "둘", "...", "넷", "끝"]
    lab.endpoint.override = lambda call: gemini_says(content=SPOKEN)
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice(kind="gemini-tts", whole_dialogue=True)
    assert lab.plan()["tts"]["calls"] == 1
    [call] = lab.run()
    parts = call.body["contents"][0]["parts"]
    cast = call.body["generationConfig"]["speechConfig"]["multiSpeakerVoiceConfig"]
    voices = {role["speaker"]: role["voiceConfig"]["voice"] for role in cast["speakerVoiceConfigs"]}
    said = [(part["text"], voices[part["speech_metadata"]["speaker"]]) for part in parts]
    assert said == [("하나", "Kore"), ("둘", "Puck"), ("넷", "Puck")]
    assert lab.states("artifacts") == [("ok", None)]


@pytest.mark.parametrize(
    ("first", "n_calls", "state"),
    [
        (gemini_says(finishReason="OTHER"), 2, ("ok", None)),
        (gemini_says(finishReason="SAFETY"), 1, ("failed", "refused")),
        (Response({"promptFeedback": {"blockReason": "OTHER"}}), 1, ("failed", "refused")),
        (gemini_says(content=SPOKEN, finishReason="MAX_TOKENS"), 1, ("failed", "token_limit")),
    ],
)
def test_only_a_safety_reason_makes_geminis_silence_a_refusal(lab, first, n_calls, state):
    replies = [gemini_says(content=SPOKEN), first]
    lab.endpoint.override = lambda call: replies.pop()
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice(kind="gemini-tts")
    assert (len(lab.run()), lab.states("artifacts")) == (n_calls, [state])


def test_gpt_audio_is_not_asked_what_it_would_refuse(lab):
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "audio-neutral"]}
    lab.model("gpt", model="gpt-audio-1.5", speaks=True)
    assert len(lab.run()) == 3
    unasked = [(c.task, c.variant) for c in lab.results("outputs") if c.state.status != "ok"]
    assert unasked == [("classify", "text-bare")] and ("unsupported", None) in lab.states("outputs")


def test_a_system_message_goes_first_and_is_part_of_the_call(lab):
    model = lab.model("good")
    lab.judge("faithful", system="Be fair.")
    asked, *judged = lab.run()
    assert [message["role"] for message in asked.body["messages"]] == ["user"]
    assert judged[0].body["messages"][0] == {"role": "system", "content": "Be fair."}
    model["system"] = "짧게."
    assert lab.run()[0].body["messages"][0] == {"role": "system", "content": "짧게."}


def test_a_server_that_would_cut_a_clip_is_not_sent_it(lab):
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice()
    lab.pool = [{"id": "x", "category": "정", "turns": ["긴 이야기 " * 40, "응"]}]
    lab.endpoint.override = lambda c: Response(wav_of(noise("", 31))) if c.task == "speak" else None
    lab.model("gemma", model="google/gemma-4-E4B-it", dialect="vllm")
    lab.model("other", model="google/gemma-4b-like", dialect="vllm")
    lab.run()
    assert lab.states("outputs") == [("failed", "too_long"), ("ok", None)]


def test_the_sdk_sends_no_account_or_key_of_the_environment_to_another_host(lab, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private-value")
    lab.model("good")
    headers = lab.run()[0].headers
    assert "private-value" not in str(headers) and headers["user-agent"].startswith("OpenAI")
