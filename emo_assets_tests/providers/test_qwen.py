"""The Qwen adapter through the real transformers classes, in the environment of `emo env`."""

import os
import subprocess
from pathlib import Path

import pytest
import soundfile

from emo_assets_tests import fakes

pytestmark = pytest.mark.opt_in


def test_text_picture_and_speech_in_and_text_and_speech_out(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings["tasks"] = ["classify", "respond"]
    lab.settings["variants"] = ["text-bare", "image-bare", "audio-neutral"]
    built_before = os.environ.get("EMO_QWEN_ENV")
    lab.settings["models"]["qwen"] = {
        "kind": "qwen-omni",
        "model": "tiny",
        "python": built_before or "envs/qwen",
        "inputs": ["text", "image", "audio"],
        "outputs": ["text", "audio"],
        "params": {"max_new_tokens": 6, "talker_max_new_tokens": 12},
    }
    if not built_before:
        lab.emo("env", "qwen")
    assert lab.cli("doctor").exit_code == 0
    python = lab.folder / (built_before or "envs/qwen") / "bin" / "python"
    builder = Path(fakes.__file__).with_name("tiny_qwen.py")
    subprocess.run([python, builder, lab.folder / "tiny"], check=True)
    lab.run()
    results = lab.results("outputs")
    assert [result.state.status for result in results] == ["ok"] * 6, lab.cli("status").stdout
    assert all(result.truncated and 0 < len(result.text) <= 6 for result in results)
    rates = [result.audio and soundfile.info(result.audio.path).samplerate for result in results]
    assert rates == [None, 24_000] * 3
