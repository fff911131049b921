"""The calls that the supertonic package documents. No real weights are involved."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest


def test_each_speaker_has_a_korean_voice_and_a_tone_sets_its_speed(lab, monkeypatch):
    package = MagicMock()
    tts = package.TTS.return_value
    tts.get_voice_style = lambda voice_name: voice_name
    tts.synthesize.return_value = np.full((1, 44_100), 0.2), None
    monkeypatch.setitem(sys.modules, "supertonic", package)
    lab.pool = [{"id": "x", "category": "한", "turns": ["하나", "둘", "셋"]}]
    lab.settings |= {"variants": ["audio-emotion"], "tts": {"kind": "supertonic"}}
    lab.run()
    assert [call.kwargs for call in tts.synthesize.call_args_list] == [
        {"voice_style": voice, "lang": "ko", "speed": pytest.approx(1.05 * 0.8)}
        for voice in ("F1", "M1")
    ]
    assert lab.results("artifacts")[0].content.seconds == pytest.approx(2.5)


def test_without_the_extra_nothing_falls_back_to_another_voice(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "supertonic", None)
    lab.settings |= {"variants": ["audio-emotion"], "tts": {"kind": "supertonic"}}
    lab.run()
    assert set(lab.states("artifacts")) == {("pending", None)}
    assert "pip install supertonic" in lab.cli("status").stdout


def test_a_character_that_it_lacks_costs_that_dialogue_alone(lab, monkeypatch):
    def synthesize(text, **_):
        if "Ã" in text:
            raise ValueError("Found 1 unsupported character(s)")
        return np.full((1, 44_100), 0.2), None

    package = MagicMock()
    package.TTS.return_value.synthesize = synthesize
    monkeypatch.setitem(sys.modules, "supertonic", package)
    lab.pool = [{"id": word, "category": "한", "turns": [word, "응"]} for word in ("Ã", "아")]
    lab.settings |= {"variants": ["audio-emotion"], "tts": {"kind": "supertonic"}}
    lab.run()
    assert lab.states("artifacts") == [("failed", "rejected"), ("ok", None)]
