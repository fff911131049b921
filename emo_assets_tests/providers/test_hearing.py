"""Models that hear by themselves, through their real classes with tiny random weights."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from emo_assets.store.store import Store
from emo_assets_tests import fakes
from emo_assets_tests.fakes.endpoint import noise, wav_of

pytestmark = pytest.mark.opt_in
ARCHITECTURES = ["gemma3n", "gemma4", "gemma4_unified", "phi4", "qwen3_omni", "voxtral"]


@pytest.fixture(scope="module")
def python(module_lab):
    if built_before := os.environ.get("EMO_TRANSFORMERS_ENV"):
        return Path(built_before) / "bin" / "python"
    module_lab.settings["models"]["m"] = {"kind": "transformers", "model": "m", "python": "env"}
    module_lab.emo("env", "m")
    return module_lab.folder / "env" / "bin" / "python"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_it_hears_as_a_contestant_and_as_a_judge_and_cuts_no_clip(lab, python, architecture):
    is_voxtral = architecture == "voxtral"
    builder = Path(fakes.__file__).with_name("tiny_hearing.py")
    subprocess.run([python, builder, architecture, lab.folder / "tiny"], check=True)
    seconds = {"short": 2, "full": 29, "long": 45}
    lab.pool = [{"id": name, "category": "정", "turns": [name, "네"]} for name in seconds]
    (files := lab.data / "artifacts" / "respond").mkdir(parents=True)
    for name, length in seconds.items():
        (files / f"{name}-neutral.wav").write_bytes(wav_of(noise(name, length)))
    senses = ["text", "audio"] if is_voxtral else ["text", "image", "audio"]
    lab.settings["variants"] = ["text-bare", "image-bare", "audio-neutral"]
    tiny = {"kind": "transformers", "model": "tiny", "python": str(python)}
    # Random weights would write bytes that are no text.
    writing = {"max_new_tokens": 6, "sequence_bias": [[[80], 99.0]]}
    lab.settings["models"]["tiny"] = tiny | {"inputs": senses, "params": writing}
    lab.model("good", speaks=True, inputs=["text"])
    lab.model("weak", speaks=True, inputs=["text"])
    lab.settings["judges"]["ears"] = tiny | {"modality": "audio"}
    lab.run()

    results = {(c.dialogue.id, c.variant): c for c in lab.results("outputs") if c.model == "tiny"}
    failures = {key: c.state.cause for key, c in results.items() if c.state.status == "failed"}
    cuts = architecture.startswith("gemma")
    assert failures == ({("long", "audio-neutral"): "too_long"} if cuts else {}), lab.cli(
        "status"
    ).stdout
    assert not any(
        result.reasoning or result.state.status == "pending" for result in results.values()
    )
    replies = [
        json.loads(a["body"]) for a in Store(lab.data).answers.values() if a["account"] == "tiny"
    ]
    if not cuts:
        longest, next_longest, *_ = sorted(
            (r["usage"]["text_in"] for r in replies if "usage" in r), reverse=True
        )
        assert longest > next_longest + 150
    # Two orders differ only in their clips, so their logits differ only if it heard them.
    logits = [str(reply["logits"]) for reply in replies if "logits" in reply]
    assert len(set(logits)) == len(logits) == lab.states("verdicts").count(("ok", None)) == 6
