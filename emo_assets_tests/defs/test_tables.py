"""Checks that block: each one trips on its fault, keeps the last good tables, and shows red."""

from dataclasses import replace

import dagster as dg
import pytest

from emo_assets.defs.keys import Names
from emo_assets.defs.tables import tables_asset
from emo_assets.store.database import open_database
from emo_assets.tables import publish
from emo_assets.tables.build import CheckFailed
from emo_assets.tables.graph import table_graph

# For each check, a table and a way to spoil its query.
FAULTS = {
    "every_verdict_counts_once": (
        "winrate_overall",
        "SELECT * REPLACE (9 AS n_verdicts) FROM ({})",
    ),
    "orientations_sum_to_one": ("winrate_overall", "SELECT * REPLACE (0.9 AS winrate) FROM ({})"),
    "only_ok_verdicts_have_scores": ("verdicts", "SELECT * REPLACE ('failed' AS status) FROM ({})"),
    "outputs_have_one_row_per_cell": ("outputs", "SELECT t.* FROM ({}) AS t, range(2)"),
}


@pytest.fixture
def spoil(lab, monkeypatch):
    lab.model("good")
    lab.judge("faithful")
    lab.table("SELECT 1")
    lab.run()

    def with_fault(check):
        name, wrapper = FAULTS[check]
        tables = [
            replace(t, sql=wrapper.format(t.sql + "\n")) if t.name == f"main.{name}" else t
            for t in table_graph().tables
        ]
        monkeypatch.setattr(publish, "table_graph", lambda: replace(table_graph(), tables=tables))

    return with_fault


@pytest.mark.parametrize("check", [check.name for check in table_graph().checks if check.blocks])
def test_a_blocking_check_keeps_the_last_good_tables(lab, spoil, check):
    spoil(check)
    with pytest.raises(CheckFailed, match=check):
        publish.publish_tables(lab.study())
    with open_database(lab.data) as database:
        assert database.query("SELECT status FROM outputs WHERE model = 'good'").rows[0] == (
            "pending",
        )


def test_it_shows_red_in_dagster_and_is_one_message_in_the_terminal(lab, spoil):
    spoil("orientations_sum_to_one")
    result = dg.materialize([tables_asset(Names(), lab.study())], raise_on_error=False)
    assert not result.success and not result.get_asset_materialization_events()
    [red] = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (red.check_name, red.severity.value) == ("orientations_sum_to_one", "ERROR")
    told = lab.cli("report")
    assert told.exit_code == 3 and "orientations_sum_to_one" in told.stderr
