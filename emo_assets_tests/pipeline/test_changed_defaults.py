"""An upgrade spends nothing unasked. The stored study is store/format_2.tar.xz."""

import re
import tomllib

import dagster as dg
import pytest

from emo_assets.defs.environment import prepare_environment
from emo_assets.defs.factory import build_definitions
from emo_assets.errors import InputError
from emo_assets.store.database import open_database
from emo_assets.store.store import Store
from emo_assets_tests.released import as_format_1, stored_study

KEEPING = {
    "audio_situation": True,
    "match_loudness": False,
    "judges": {
        "faithful": {"controls": False},
        "checked": {"echo_control": False},
        "listener": {"controls": False},
    },
}


def printed_lines(said):
    """As TOML, with each under the table that its comment names."""
    lines = said.partition("at no call:")[2]
    return tomllib.loads(re.sub(r"(?m)^# under (\[.*\])$", r"\1", lines))


def take(lab, settings):
    for name, keys in settings.get("judges", {}).items():
        lab.settings["judges"][name] |= keys
    lab.settings |= {key: value for key, value in settings.items() if key != "judges"}


def rows(lab, table):
    with open_database(lab.data) as database:
        return database.dicts(
            f"SELECT COLUMNS(lambda c: c NOT LIKE '%path') FROM {table} ORDER BY ALL"
        )


@pytest.fixture
def stored(lab):
    return stored_study(lab)


@pytest.mark.parametrize("command", ["run", "try"])
def test_a_command_that_would_call_stops_with_the_lines_that_keep_the_answers(stored, command):
    n_answers = len(Store(stored.data).answers)
    stopped = stored.cli(command)
    assert stopped.exit_code == 2 and printed_lines(stopped.stderr) == KEEPING
    assert stored.endpoint.calls == [] and len(Store(stored.data).answers) == n_answers


@pytest.mark.opt_in
def test_a_step_in_dagster_stops_too(stored):
    with pytest.raises(InputError, match="audio_situation = true"):
        stored.run()
    assert stored.endpoint.calls == []


@pytest.mark.opt_in
def test_until_then_the_study_is_read_as_it_was_run(stored):
    names = ("outputs", "winrate_overall", "winrate_by_variant", "accuracy", "cost", "raters")
    before = {name: rows(stored, name) for name in names}
    assert "0 calls are left" in stored.cli("status").stdout
    assert "controls = false" in stored.cli("plan").stderr
    assert stored.cli("report").exit_code == 0
    for name, earlier in before.items():
        now = [{column: row[column] for column in earlier[0]} for row in rows(stored, name)]
        # A fitted number is kept to nine places.
        assert now == [pytest.approx(row, abs=1e-9) for row in earlier], name


@pytest.mark.opt_in
def test_with_those_lines_it_runs_at_no_call_and_lists_what_is_withdrawn_once(stored):
    take(stored, printed_lines(stored.cli("run").stderr))
    said = stored.emo_here("run").stderr
    assert stored.endpoint.calls == []
    assert re.search("weak answers better from audio-emotion.* NOW: .*gave the situation", said)
    assert "good classifies better than always" not in said
    assert "Withdrawn" not in stored.emo_here("run").output + stored.cli("report").output
    assert "NOW: " in (stored.data / "withdrawn-findings.txt").read_text("utf-8")
    prepare_environment(stored.study())
    with dg.DagsterInstance.get() as instance:
        assert len(instance.get_runs()) >= 3
        known = build_definitions(stored.study()).resolve_asset_graph().get_all_asset_keys()
        assert set(instance.all_asset_keys()) <= known
        assert len(instance.get_materialized_partitions(dg.AssetKey(["verdicts", "checked"]))) == 28


@pytest.mark.opt_in
def test_the_new_values_go_on_too_and_cost_no_more_than_was_said(stored):
    said = stored.cli("run").stderr
    take(stored, {"match_loudness": False})
    take(stored, {"audio_situation": True, "judges": {"listener": {"controls": False}}})
    take(stored, {"judges": {"faithful": {"controls": True}, "checked": {"echo_control": True}}})
    most = [int(count) for count in re.findall(r"up to (\d+) calls", said)]
    assert 0 < len(stored.run()) <= most[2] + most[3]
    stored.settings["audio_situation"] = False
    assert any(call.task == "respond" for call in stored.run())
    del stored.settings["audio_situation"]
    assert stored.run() == []


def test_a_key_that_costs_nothing_is_not_asked_for(stored):
    stored.settings["variants"] = ["text-bare"]
    stored.settings["judges"] = {}
    # Only its votes on speech are left to keep.
    assert printed_lines(stored.cli("run").stderr) == {"match_loudness": False}
    stored.settings["models"]["weak"]["enabled"] = False
    assert stored.run() == []


def test_stored_verdicts_and_votes_on_a_louder_model_are_kept_and_decide_nothing(stored):
    take(stored, KEEPING)
    on_speech = "FROM findings WHERE kind = 'pair' AND modality = 'audio' AND axis = 'overall'"
    found = stored.table(on_speech)
    assert {row["judge"] for row in found} == {"listener", "people-audio"}
    for row in found:
        assert "unequal_loudness" in row["withheld"]
        assert "good was heard 20 dB louder than weak" in row["sentence"]
    stored.settings["match_loudness"] = True
    assert {call.task for call in stored.run()} == {"judge"}
    [again] = stored.table(on_speech)
    assert again["judge"] == "listener" and "loud" not in again["sentence"]


@pytest.mark.opt_in
def test_a_command_that_only_reads_changes_nothing_of_an_earlier_store(stored):
    def files():
        return {p: p.read_bytes() for p in (stored.data / "store").rglob("*") if p.is_file()}

    before = files()
    for command in (["plan"], ["status"], ["doctor"], ["show", stored.pool[0]["id"]], ["run"]):
        stored.cli(*command)
        assert files() == before, command


def test_a_study_of_this_release_is_never_stopped(lab):
    lab.settings |= {"variants": ["audio-neutral"], "audio_situation": True}
    lab.hosted_voice()
    lab.model("good")
    judge = lab.judge("faithful")
    lab.run()
    del lab.settings["audio_situation"], judge["controls"]
    assert {call.task for call in lab.run()} == {"respond", "judge"}


def test_a_store_from_before_the_least_controls_holds_back_its_own_judges_alone(lab):
    as_format_1(stored_study(lab))
    take(lab, KEEPING)
    del lab.settings["judges"]["checked"]["min_controls"]
    assert printed_lines(lab.cli("run").stderr) == {"judges": {"checked": {"min_controls": 0}}}
    lab.settings["judges"]["checked"]["min_controls"] = 0
    del lab.judge("longer", anchor="human")["controls"]
    # 20 of `self`, 40 each of `mismatch`, `echo` and `padded`, and `repeat` in all 28 cells.
    controls = [
        result for result in lab.results("verdicts") if result.judge == "longer" and result.control
    ]
    assert len(controls) == 168 and lab.run()


def test_a_pool_that_was_misread_is_not_asked_again_unasked(lab):
    lab.model("good")
    lab.run()
    as_format_1(lab)
    lab.pool[0]["turns"][0]["text"] += "_comma_ 정말"
    stopped = lab.cli("run")
    assert stopped.exit_code == 2 and "redo_misread = true" in stopped.stderr
    lab.settings["redo_misread"] = True
    assert len(lab.run()) == 1
