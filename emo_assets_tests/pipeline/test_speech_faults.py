import numpy as np
import pytest

from emo_assets.audio import Clip
from emo_assets.pipeline.measure.speech_faults import (
    character_error_rate,
    runs_on,
    signal_faults,
    signal_of,
    stops_early,
)
from emo_assets.study.language import built_in
from emo_assets_tests import cases
from emo_assets_tests.fakes.endpoint import b64, completion

KOREAN = built_in("ko")
TEXT = "오늘 정말 힘들었겠다. 집에 가서 푹 쉬어."
TONE = np.sin(np.arange(16_000) / 5)


def test_character_errors_ignore_spacing_and_punctuation():
    assert character_error_rate(TEXT, "오늘정말 힘들었겠다 집에가서 푹쉬어", KOREAN) == 0
    assert character_error_rate("가나다라", "가나다마", KOREAN) == 0.25
    assert character_error_rate("...", "네", KOREAN) is None


def test_speech_that_stops_early_is_told_from_speech_that_is_misheard():
    assert stops_early(TEXT, "오늘 정말 힘들", 3, KOREAN)
    assert stops_early(TEXT, "", 0.4, KOREAN)
    assert not stops_early(TEXT, TEXT, 3, KOREAN)
    assert not stops_early(TEXT, "감사합니다", 3, KOREAN)


def test_silence_and_clipping_are_flagged():
    def flags(samples):
        signal = signal_of(Clip.from_floats(samples, 16_000))
        return [name for name, on in signal_faults(signal).items() if on]

    assert flags(TONE * 0.3) == []
    assert flags(TONE * 3) == ["is_clipped"]
    assert flags(np.concatenate([TONE * 0.3, np.zeros(64_000)])) == ["is_mostly_silent"]
    hiss = np.random.default_rng(0).normal(0, 1e-4, 16_000)
    assert flags(np.concatenate([hiss, TONE * 0.004])) == []
    assert flags(np.concatenate([hiss, hiss, hiss, TONE * 0.004])) == ["is_mostly_silent"]
    assert flags(np.concatenate([hiss * 20, np.zeros(4_000)])) == ["is_mostly_silent"]


@pytest.mark.parametrize(
    "case",
    [
        *cases.read("files/transcripts.jsonl"),
        {"language": "ko", "text": "세 시에 만 오천 원", "heard": "3시에 15,000원"},
        {"language": "en", "text": "At seven o'clock (I'm sure).", "heard": "At 7:00, I am sure."},
        {"language": "de", "text": "Ich bin 25.", "heard": "Ich bin fünfundzwanzig."},
    ],
    ids=lambda case: case["heard"],
)
def test_numbers_are_the_same_speech_however_they_are_written_and_vowel_signs_count(case):
    language = built_in("en").model_copy(update={"code": case["language"]})
    rate = character_error_rate(case["text"], case["heard"], language)
    assert rate == (3 / 7 if case["language"] == "hi" else 0)
    assert not stops_early(case["text"], case["heard"], 3, language)


def test_speech_that_runs_on_is_told_from_slow_speech_and_from_whispers_own_loop():
    assert runs_on(TEXT, None, 20, KOREAN) and runs_on(TEXT, TEXT * 2, 7, KOREAN)
    assert not runs_on(TEXT, TEXT, 9, KOREAN) and not runs_on(TEXT, TEXT * 9, 3, KOREAN)
    assert not runs_on("", None, 20, KOREAN)


def test_a_reply_that_runs_on_is_faulty_without_whisper(lab):
    sound = b64((cases.FOLDER / "files" / "runs-on.ogg").read_bytes())
    reply = completion("That sounds hard. I am here for you.")
    reply.body["choices"][0]["message"]["audio"] = {"data": sound}
    lab.endpoint.override = lambda call: reply
    lab.settings |= {"language": "en", "categories": "pool"}
    lab.model("good", speaks=True)
    lab.run()
    assert lab.values("SELECT n_runs_on, n_faulty FROM intelligibility") == [(2, 2)]
