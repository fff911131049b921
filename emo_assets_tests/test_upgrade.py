"""What a user stored with a release opens whole, and is never paid for again."""

import json
from collections import Counter
from pathlib import Path

import pytest

from emo_assets.calls.state import OK
from emo_assets.pipeline.render.dialogue_speech import DialogueSpeech
from emo_assets.store.store import Store
from emo_assets_tests.released import every_kind_of_call


@pytest.fixture(autouse=True)
def with_every_stimulus_sent(monkeypatch):
    """The stand-in's speech is too short for its text, and the first release sent it anyway."""
    monkeypatch.setattr(DialogueSpeech, "fitness", lambda *_: OK)


def test_no_call_key_has_moved(lab):
    """call_keys.json was written by the release, and is never regenerated.

    It counts every call, and lists all but those that hear a resampled or an eSpeak clip.
    """
    golden = json.loads(Path(__file__).with_name("call_keys.json").read_text())
    judges = every_kind_of_call(lab).settings["judges"]
    for name in ("faithful", "listener"):
        judges[name] |= {"min_controls": 0, "echo_control": False}
    lab.settings["match_loudness"] = False
    lab.run()
    answers = Store(lab.data).answers.values()
    assert {key for keys in golden["keys"].values() for key in keys} <= {a["key"] for a in answers}
    counts = Counter(answer["owner"] for answer in answers)
    assert {owner: counts[owner] for owner in golden["counts"]} == golden["counts"]
