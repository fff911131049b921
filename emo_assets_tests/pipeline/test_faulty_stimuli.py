"""A stimulus that is known to be faulty costs no call and enters no table."""

import io

import numpy as np
import pytest
import soundfile

from emo_assets.audio import TARGET_LUFS, Clip, loudness, matched
from emo_assets.pipeline.measure.speech_faults import says_its_instruction
from emo_assets.pipeline.render import dialogue_speech
from emo_assets.study.wording import NEUTRAL_TONE
from emo_assets_tests.fakes.endpoint import (
    GOOD,
    RATE,
    Response,
    completion,
    noise,
    time_to_say,
    wav_of,
)
from emo_assets_tests.lab import bundled_dialogues


def asked(calls):
    return [call for call in calls if call.task != "speak"]


@pytest.fixture
def spoken(lab):
    lab.settings |= {"variants": ["audio-neutral"], "tasks": ["classify"]}
    lab.hosted_voice(concurrency=1)
    lab.model("good")
    return lab


def voice(lab, make):
    lab.endpoint.override = lambda c: Response(make(c.text)) if c.task == "speak" else None


def test_a_picture_of_empty_boxes_is_named_by_the_plan_and_never_sent(lab):
    lab.settings |= {"variants": ["text-bare", "image-bare"], "tasks": ["classify"]}
    lab.pool[0]["turns"][0]["text"] = "สวัสดี"
    lab.model("good")
    said = lab.cli("plan").stderr
    assert f"No model gets image-bare of {lab.pool[0]['id']}: the font lacks" in said
    assert lab.plan()["models.good"]["calls"] == len(lab.run()) == 3
    assert lab.values("SELECT variant, n FROM accuracy") == [("image-bare", 1), ("text-bare", 2)]


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("stops_early", lambda text: noise(text, 0.3)),
        ("mostly_silent", lambda text: np.pad(noise(text, 0.3), (0, 4 * RATE))),
        ("clipped", lambda text: np.sign(np.sin(np.arange(3 * RATE) / 30))),
    ],
)
def test_faulty_speech_is_never_sent(spoken, cause, make):
    voice(spoken, lambda text: wav_of(make(text)))
    assert asked(spoken.run()) == [] and spoken.values("FROM accuracy WHERE n > 0") == []
    assert set(spoken.states("artifacts")) == {("failed", cause)}
    assert "No model gets audio-neutral" in spoken.cli("plan").stderr


def test_a_cut_turn_can_be_asked_for_again_and_long_pauses_are_no_fault(spoken):
    spoken.settings["pause_seconds"] = 5
    cut = spoken.pool[0]["turns"][0]["text"]
    voice(spoken, lambda text: wav_of(noise(text, 0.1 if text == cut else time_to_say(text))))
    assert len(asked(spoken.run())) == 1
    spoken.endpoint.override = lambda call: None
    grid = spoken.grid()
    for result in spoken.results("artifacts"):
        for call in result.state.retry:
            grid.answers.grant_retry(call)
    assert [call.task for call in spoken.run()] == ["speak", "classify"]


@pytest.mark.parametrize("cause", ["stops_early", "says_instruction", None])
def test_what_whisper_hears_is_waited_for(spoken, monkeypatch, cause):
    spoken.pool = spoken.pool[:1]
    spoken.settings["intelligibility"] = {"model": "ears"}
    text = " ".join(turn["text"] for turn in spoken.pool[0]["turns"])
    heard = {"stops_early": text[:12], "says_instruction": NEUTRAL_TONE.instruction + text}
    monkeypatch.setattr(dialogue_speech, "transcribe", lambda *_: [heard.get(cause, text)])
    monkeypatch.setattr("emo_assets.pipeline.measure.speech_checks.transcribe", lambda *_: [""])
    assert len(asked(spoken.run())) == (cause is None)
    assert spoken.states("artifacts") == [("failed" if cause else "ok", cause)]


def test_a_dialogue_that_quotes_the_instruction_is_not_taken_for_a_voice_that_reads_it():
    words = NEUTRAL_TONE.instruction
    assert says_its_instruction("Hello there.", f"{words} Hello there.", words)
    assert not says_its_instruction(f"She said: {words}", f"she said {words}", words)
    assert not says_its_instruction("Speak", "Speak", words)


def test_a_voice_that_gives_nothing_of_use_stops_early(spoken):
    spoken.pool = bundled_dialogues(12)
    voice(spoken, lambda text: b"<html>not speech</html>")
    assert len(spoken.run()) <= 11


def test_bare_samples_are_read(spoken):
    voice(spoken, lambda text: noise(text, time_to_say(text)).tobytes())
    assert len(asked(spoken.run())) == 2


def test_an_adopted_file_is_bound_to_its_dialogue(lab):
    lab.settings["tasks"] = ["classify"]
    for number, dialogue in enumerate(lab.pool):
        dialogue["id"] = str(number)
    lab.model("good")
    own = lab.data / "artifacts" / "classify" / "0-text.txt"
    own.parent.mkdir(parents=True)
    own.write_text("A: 내 글", "utf-8")
    lab.run()
    lab.pool = [lab.pool[1] | {"id": "0"}]
    assert lab.run() == [] and lab.states("outputs") == [("failed", "no_stimulus")]
    assert "its dialogue has changed" in lab.cli("plan").stderr
    assert own.read_text("utf-8") == "A: 내 글"
    own.write_text("A: 내 글", "utf-8")
    assert lab.states("outputs") == [("ok", None)]


def test_espeak_gives_the_same_bytes_in_any_order(lab):
    lab.settings |= {"variants": ["audio-neutral"], "tasks": ["classify"]}
    lab.quick_voice()
    clips = []
    for name in ("one", "two"):
        lab.settings["data_dir"] = name
        lab.pool.reverse()
        lab.run()
        clips.append(
            {result.dialogue.id: result.content.sha256 for result in lab.results("artifacts")}
        )
    assert clips[0] == clips[1]


def test_loudness_is_that_of_the_standard():
    """BS.1770: a sine of 997 Hz at full scale reads -3.01 LKFS."""
    sine = np.sin(2 * np.pi * 997 * np.arange(96_000) / 48_000)
    assert loudness(Clip.from_floats(sine / 10, 48_000)) == pytest.approx(-23.01, abs=0.1)
    short_and_soft = Clip.from_floats(sine[:4_800] / 3_000, 48_000)
    assert loudness(matched(short_and_soft)) == pytest.approx(TARGET_LUFS, abs=0.1)
    assert loudness(Clip(np.zeros(100, np.int16), 16_000)) is None


def test_a_judge_hears_both_models_at_one_level_and_rate_and_their_own_are_kept(lab):
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("first", modality="audio")

    def speak(call):
        if call.task == "respond":
            gain, rate = (0.45, 24_000) if call.model == "good" else (0.032, 16_000)
            tone = gain * np.sin(np.arange(rate // 2) * 2 * np.pi * 300 / rate)
            return completion(GOOD * 2, wav_of(tone, rate))

    lab.endpoint.override = speak
    heard = [sound for call in lab.run() for sound in call.sounds]
    clips = [Clip(*soundfile.read(io.BytesIO(sound), dtype="int16")) for sound in heard]
    assert len(clips) == 8 and {clip.rate for clip in clips} == {16_000}
    assert [loudness(clip) for clip in clips] == pytest.approx([TARGET_LUFS] * 8, abs=0.05)
    own = "SELECT DISTINCT loudness, sample_rate FROM speech_checks ORDER BY 1"
    (soft, soft_rate), (loud, loud_rate) = lab.values(own)
    assert loud - soft == pytest.approx(23, abs=0.2) and (soft_rate, loud_rate) == (16_000, 24_000)
    [sentence] = lab.values(
        "SELECT sentence FROM findings WHERE kind = 'pair' AND axis = 'overall'"
    )
    assert "2 of the 2 replies of good were cut short" in sentence and "louder" not in sentence
