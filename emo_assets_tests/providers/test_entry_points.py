"""A provider that another package installs."""

import json
import sys

import pytest

PACKAGE = """
import io, json, wave
from typing import Literal

from emo_assets.providers import Check
from emo_assets.providers import OnDevice
from emo_assets.providers import Provider
from emo_assets.providers import Reply


class Parrot(OnDevice):
    ROLES = ("model", "judge", "voice", "ears")

    kind: Literal["parrot"]
    word: str = "안녕"
    warmth: float | None = None

    def connect(self, site):
        return Talker({"word": self.word, "gpu": site.gpu, "log": site.folder / "batches.jsonl"})

    def check(self, site, use):
        yield Check("ok", f"it says {self.word}")


class Talker(Provider):
    def answer_batch(self, requests):
        with self.params["log"].open("a") as log:
            print(json.dumps([requests[0].task, len(requests), self.params["gpu"]]), file=log)
        return super().answer_batch(requests)

    def answer(self, request):
        if request.task == "judge":
            return Reply(json.dumps(dict.fromkeys(request.options["axes"], "tie")))
        if request.task != "speak":
            return Reply(self.params["word"] + request.fingerprint[:4])
        with wave.open(sound := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(b"\\0\\x20\\0\\xe0" * 1_000 * len(request.text))
        return Reply(audio=sound.getvalue())
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    about = tmp_path / "site" / "emo_parrot-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: emo-parrot\nVersion: 1.0\n")
    points = "[emo_assets.providers]\nparrot = emo_parrot:Parrot\nmute = emo_parrot:Talker\n"
    (about / "entry_points.txt").write_text(points)
    (about.parent / "emo_parrot.py").write_text(PACKAGE, "utf-8")
    monkeypatch.syspath_prepend(about.parent)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield
    sys.modules.pop("emo_parrot", None)


def test_it_is_a_model_a_judge_a_voice_and_ears_on_a_gpu_in_batches(lab, cards):
    parrot = {"kind": "parrot", "batch_size": 2}
    lab.settings |= {"variants": ["audio-neutral"], "gpus": [3], "tts": parrot}
    lab.settings["models"]["polly"] = parrot | {"inputs": ["audio"], "ears": parrot}
    lab.settings["judges"]["polly"] = parrot | {"controls": False}
    lab.run()
    assert set(lab.states("verdicts")) == {("ok", None)}
    log = (lab.folder / "batches.jsonl").read_text().splitlines()
    full = {task for task, size, gpu in map(json.loads, log) if (size, gpu) == (2, 3)}
    assert full == {"speak", "transcribe", "respond", "judge"}
    assert "it says 안녕" in lab.cli("doctor", "--format", "csv").stdout


def test_its_own_keys_decide_its_answers_and_the_others_do_not(lab):
    polly = lab.settings["models"]["polly"] = {"kind": "parrot"}
    lab.run()
    polly["batch_size"] = 8
    assert lab.plan()["models.polly"]["calls"] == 0
    polly["warmth"] = 0
    assert lab.plan()["models.polly"]["calls"] == 2


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"kind": "parrot", "wrod": "a"}, "models.polly.wrod: not a key of this table. Did you"),
        ({"kind": "parot"}, "'custom', 'mute', 'parrot'"),
        ({"kind": "mute"}, "derive emo_parrot:Talker from Engine"),
        ({"kind": "espeak"}, "cannot be used as a model"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_cause(lab, entry, words):
    lab.settings["models"]["polly"] = entry
    refused = lab.cli("plan")
    assert refused.exit_code == 2 and words in refused.stderr, refused.stderr
