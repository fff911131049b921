import numpy as np

from emo_assets.audio import Clip
from emo_assets.pipeline.measure.speech_faults import (
    character_error_rate,
    signal_faults,
    signal_of,
    stops_early,
)
from emo_assets.study.language import built_in

KOREAN = built_in("ko")
TEXT = "오늘 정말 힘들었겠다. 집에 가서 푹 쉬어."
TONE = np.sin(np.arange(16_000) / 5)


def test_character_errors_ignore_spacing_and_punctuation():
    assert character_error_rate(TEXT, "오늘정말 힘들었겠다 집에가서 푹쉬어") == 0
    assert character_error_rate("가나다라", "가나다마") == 0.25
    assert character_error_rate("...", "네") is None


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
