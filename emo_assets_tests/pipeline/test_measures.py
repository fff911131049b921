"""Measures that a user names, beside the built-in ones."""

import numpy as np
import pytest

from emo_assets.audio import load_clip
from emo_assets.defs.factory import build_definitions

CODE = """
def peak(samples, rate):
    return {"peak": abs(samples).max() * %s, "nothing": float("nan")}

def words(text):
    return {"n_words": len(text.split())}
"""


@pytest.fixture
def measured(lab):
    lab.pool = lab.pool[:1]
    lab.settings |= {"variants": ["text-bare", "audio-neutral"]}
    lab.settings["measures"] = ["lab:peak", "lab:words"]
    lab.hosted_voice()
    lab.model("good", speaks=True)
    lab.save().with_name("lab.py").write_text(CODE % 1)
    lab.run()
    return lab


def test_every_stimulus_and_reply_is_measured_into_one_table(measured):
    rows = measured.table("FROM measures WHERE variant = 'audio-neutral'")
    values = {(row["model"], row["measure"]): row["value"] for row in rows}
    [stimulus] = measured.values("SELECT path FROM artifacts WHERE variant = 'audio-neutral'")
    clip = load_clip(measured.folder / stimulus)
    assert values[None, "peak"] == pytest.approx(np.abs(clip.floats).max())
    assert values[None, "seconds"] == clip.seconds and values["good", "sample_rate"] == 24_000
    assert values["good", "loudness"] < 0 and values["good", "nothing"] is None
    assert values["human", "n_words"] == len(measured.pool[0]["turns"][-1]["text"].split())
    [spec] = build_definitions(measured.study()).resolve_assets_def("measures").specs
    assert ["outputs", "respond", "good"] in [dep.asset_key.path for dep in spec.deps]


def test_an_edit_measures_again_at_no_call(measured):
    sql = "SELECT value FROM measures WHERE measure = 'peak'"
    before = measured.values(sql)
    (measured.folder / "lab.py").write_text(CODE % 2)
    assert measured.values(sql) == [] and measured.run() == []
    assert measured.values(sql) == pytest.approx([2 * value for value in before])


@pytest.mark.parametrize("helper", ["gains.py", "gains/__init__.py"])
def test_an_edit_of_a_module_that_it_imports_measures_again(measured, helper):
    sql = "SELECT value FROM measures WHERE measure = 'peak'"
    before = measured.values(sql)
    (measured.folder / "lab.py").write_text("from gains import GAIN\n" + CODE % "GAIN")
    (measured.folder / helper).parent.mkdir(exist_ok=True)
    for gain in (2, 30):
        (measured.folder / helper).write_text(f"GAIN = {gain}")
        assert measured.run() == []
        assert measured.values(sql) == pytest.approx([gain * value for value in before])


def test_a_measure_that_fails_is_named_and_harms_no_other(measured):
    (measured.folder / "lab.py").write_text(CODE % "None")
    measured.run()
    assert "lab:peak failed with TypeError" in measured.cli("plan").stderr
    functions = measured.values("SELECT DISTINCT function FROM measures ORDER BY 1")
    assert functions == ["lab:words", "loudness", "prosody", "signal"]
