"""What a user stored with a release opens whole, and is never paid for again."""

import json
from collections import Counter
from pathlib import Path

import dagster as dg
import pytest

from emo_assets.calls.state import OK
from emo_assets.db.results import open_results
from emo_assets.defs.factory import build_definitions
from emo_assets.runtime.environment import prepare_environment
from emo_assets.stages.dialogue_speech import DialogueSpeech
from emo_assets.store.store import Store
from emo_assets_tests.released import every_kind_of_call, released_python

_ASSET_KEYS = """
import json, os, sys
os.environ["EMO_STUDY"] = sys.argv[1]
from emo_assets.definitions import defs
print(json.dumps([key.path for key in defs.resolve_asset_graph().get_all_asset_keys()]))
"""
# Where the release gave a wrong or misleading value.
CORRECTED = {("judge_controls", "floor"), ("judge_trust", "reason")}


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


def tables(lab):
    with open_results(lab.data) as results:
        names = [name for (name,) in results.query("SHOW TABLES").rows]
        return {name: results.dicts(f"FROM {name}") for name in names}


@pytest.mark.slow
def test_a_released_study_runs_with_no_call_and_the_same_assets_and_tables(lab, tmp_path):
    released = released_python(tmp_path / "released")
    file = every_kind_of_call(lab).save()
    released("from emo_assets.cli.main import emo; emo()", "run", "--study", file)
    assert "emo_assets.defs.event_log" in (lab.data / "dagster" / "dagster.yaml").read_text()
    keys = set(map(dg.AssetKey, json.loads(released(_ASSET_KEYS, file))))
    before, n_answers = tables(lab), len(Store(lab.data).answers)
    lab.endpoint.take()

    assert "min_controls = 0" in lab.cli("run").stderr
    for name in ("faithful", "listener"):
        lab.settings["judges"][name] |= {"min_controls": 0, "echo_control": False}
    lab.settings["match_loudness"] = False
    lab.emo_here("run")
    assert lab.endpoint.take() == [] and len(Store(lab.data).answers) == n_answers
    after = tables(lab)
    after["judge_controls"] = [row for row in after["judge_controls"] if row["check"] != "echo"]
    differing = {
        (name, column)
        for name, rows in before.items()
        for old, new in zip(rows, after[name], strict=True)
        for column in old
        # Tokens that were never reported are empty, where the release said 0.
        if old[column] != (new[column] or 0 if "_tokens_" in column else new[column])
    }
    assert differing <= CORRECTED
    calls = {call["call_key"]: call for call in after["calls"]}
    assert len(calls) == n_answers and all(c["prompt"] and c["raw_reply"] for c in calls.values())
    assert {row["call_key"] for row in after["verdicts"] if row["status"] == "ok"} <= calls.keys()
    assert keys <= build_definitions(lab.study()).resolve_asset_graph().get_all_asset_keys()
    prepare_environment(lab.study())
    with dg.DagsterInstance.get() as instance:
        assert len(instance.get_materialized_partitions(dg.AssetKey(["verdicts", "ruler"]))) == 12
