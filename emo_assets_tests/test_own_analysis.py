"""A user's own columns, SQL and scripts."""

import dagster as dg
import pytest

import emo_assets
from emo_assets.defs.factory import build_definitions
from emo_assets.defs.keys import Names
from emo_assets.defs.own_sql import own_definitions
from emo_assets.errors import InputError
from emo_assets_tests.fakes.endpoint import WEAK, completion
from emo_assets_tests.lab import bundled_dialogues


@pytest.fixture
def grouped(lab):
    """`good` answers well in the chats, and badly in the calls."""
    lab.pool = bundled_dialogues(12)
    for number, dialogue in enumerate(lab.pool):
        dialogue |= {"Data Source": "chat" if number < 8 else "call", "reply": "a clash"}
    calls = [dialogue["turns"][0]["text"] for dialogue in lab.pool[8:]]
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "text-ctx"]}
    lab.settings["group_by"] = ["data source"]
    lab.model("good")
    lab.judge("faithful")
    lab.endpoint.override = lambda call: (
        call.model == "good" and any(text in call.text for text in calls) and completion(WEAK)
    )
    return lab


def test_groups_have_rates_with_intervals_clustered_by_dialogue(grouped):
    grouped.run()
    rates = grouped.values(
        "SELECT attribute, value, n_samples, n_units, winrate, round(ci_low, 2) "
        "FROM winrate_by_group WHERE model = 'good' AND axis = 'overall'"
    )
    assert rates == [("data_source", "call", 4, 8, 0, 0), ("data_source", "chat", 8, 16, 1, 0.59)]
    sql = "SELECT value, n, accuracy FROM accuracy_by_group WHERE variant = 'text-bare'"
    assert grouped.values(sql) == [("call", 4, 0), ("chat", 8, 1)]
    assert grouped.values("SELECT DISTINCT pool_reply FROM samples") == ["a clash"]
    grouped.settings["group_by"] = ["data_sorce"]
    with pytest.raises(InputError, match="data_source"):
        grouped.grid()


@pytest.mark.opt_in
def test_a_script_plans_runs_and_gets_frames(grouped):
    study = emo_assets.open_study(grouped.save())
    planned = study.plan()["calls"].sum()
    assert study.run()["pending"].sum() == 0
    assert 0 < len(grouped.endpoint.take()) <= planned and study.plan()["calls"].sum() == 0
    shown = ["judge", "model", "opponent", "axis", "winrate", "ci_low", "ci_high"]
    by_source = study.winrates(by="data_source")
    assert by_source[shown].equals(study.table("winrate_by_group")[shown])
    assert set(study.winrates(by=["variant", "data_source"])["n_units"]) == {4, 8}
    assert study.query("SELECT count(*) AS n FROM samples")["n"].tolist() == [12]
    with pytest.raises(InputError, match="winrate_overall"):
        study.table("winrate_overal")


OWN = {
    "marts/Long replies.sql": "\ufeff-- Long ones.\r\nFROM outputs WHERE length(text) > 3;\r\n",
    "marts/counted.sql": "SELECT count(*) AS n FROM long_replies",
    "marts/broken.sql": "SELECT nothing FROM outputs",
    "marts/outputs.sql": "SELECT 1",
    "marts/harmful.sql": "DROP TABLE outputs",
    "checks/none_long.sql": "-- warns: counted\nFROM counted WHERE n > 0",
}


@pytest.fixture
def with_sql(lab):
    lab.model("good")
    for name, sql in OWN.items():
        (file := lab.folder / "sql" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(sql.encode())
    lab.run()
    return lab


def test_an_error_in_own_sql_names_its_file_and_leaves_the_rest_intact(with_sql):
    told = with_sql.cli("report")
    assert told.exit_code == 3
    for name in ("broken.sql", "outputs.sql", "harmful.sql", "none_long.sql finds 1 row"):
        assert name in told.stderr
    assert with_sql.values("FROM counted") == with_sql.values("SELECT count(*) FROM outputs") == [4]


def test_own_tables_and_checks_have_lineage_in_dagster(with_sql):
    study, names = with_sql.study(), Names()
    graph = build_definitions(study).resolve_asset_graph()
    assert graph.get(names.table("main.counted")).parent_keys == {names.table("main.long_replies")}
    assert graph.get(names.table("main.long_replies")).parent_keys == {names.table("main.outputs")}
    own = own_definitions(names, study)
    result = dg.materialize(own.assets, raise_on_error=False)
    made = {event.asset_key.path[-1] for event in result.get_asset_materialization_events()}
    assert made == {"long_replies", "counted"} and not result.success
    job = dg.define_asset_job("checks", dg.AssetSelection.all_asset_checks())
    checking = dg.Definitions.merge(own, dg.Definitions(jobs=[job])).resolve_job_def("checks")
    [check] = checking.execute_in_process().get_asset_check_evaluations()
    assert (check.check_name, check.passed) == ("none_long", False)
