"""`emo ui` as a process, with the real daemon."""

import signal
import time
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from emo_assets.defs.instance import open_instance
from emo_assets.store.store import Store
from emo_assets_tests import ui_state
from emo_assets_tests.defs.test_ui import PATIENCE_MS, backfill_all
from emo_assets_tests.lab import EMO, bundled_dialogues, free_port, wait_for
from emo_assets_tests.pipeline.test_early_stop import RATES, STOPPED, n_judged, stopping
from emo_assets_tests.servers import kill_group, running

pytestmark = pytest.mark.opt_in


@pytest.fixture
def ui(lab):
    port = free_port()
    lab.pool, lab.url = bundled_dialogues(12), f"http://127.0.0.1:{port}"
    lab.settings |= {"variants": ["text-bare", "text-ctx"], "files_port": free_port()}
    lab.settings["tasks"] = ["classify", "respond"]
    lab.judge("faithful", pairs=[["good", "human"]])
    return lambda: running(
        [EMO, "--study", lab.save(), "ui", "--port", port], lab.folder / "log", port
    )


def count(lab, table):
    return lab.cli("query", f"SELECT count(*) FROM {table}", "--format", "csv").stdout.split()[-1:]


def test_the_schedule_fires_its_run_stops_with_the_ui_and_the_tables_follow_the_pool(lab, ui):
    reset = datetime.now(UTC) - timedelta(minutes=3)
    lab.settings["resume_daily"] = True
    lab.model("good", daily_calls=99, quota_reset=f"{reset:%H:%M}", concurrency=1)
    lab.endpoint.latency = 1
    with ui() as process:
        wait_for(lambda: len(lab.endpoint.calls) > 2, 300)
        process.send_signal(signal.SIGINT)
        at_the_signal = len(lab.endpoint.calls)
        process.wait(120)
        time.sleep(5)
        assert len(Store(lab.data).answers) == len(lab.endpoint.calls) <= at_the_signal + 2
    lab.settings["resume_daily"] = False
    with ui(), open_instance(lab.study()) as instance:
        assert instance.get_runs(dg.RunsFilter(tags={"dagster/schedule_name": "resume_daily"}))
        wait_for(lambda: ui_state.shown(instance, lab) == ui_state.stored(lab), 120, 2)
        wait_for(lambda: count(lab, "samples") == ["12"], 180, 2)
        del lab.pool[0]
        wait_for(lambda: count(lab, "samples") == ["11"], 180, 2)


def test_ctrl_c_in_a_backfill_and_then_a_quota_in_the_browser(lab, ui, page):
    page.set_default_timeout(PATIENCE_MS)
    model = lab.model("good", daily_calls=10, concurrency=1)
    lab.model("weak")
    lab.endpoint.latency = 0.5
    with ui() as process, open_instance(lab.study()) as instance:
        wait_for(lambda: instance.get_dynamic_partitions("sample"), every=0.5)
        backfill_all(page, lab.url)
        wait_for(lambda: sum(call.model == "good" for call in lab.endpoint.calls) > 2, 300)
        kill_group(process, signal.SIGINT)
        process.wait(120)
    lab.endpoint.latency = 0
    with ui(), open_instance(lab.study()) as instance:
        wait_for(lambda: all(b.backfill_end_timestamp for b in instance.get_backfills()), 400, 1)
        lab.emo("run", expect=3)
        wait_for(lambda: ui_state.shown(instance, lab) == ui_state.stored(lab), 120, 2)
        key = dg.AssetKey(["outputs", "respond", "good"])

        def out_of_quota():
            """Until the sensor's next pass, a partition may show what held up the backfill."""
            waiting = ui_state.waiting(instance, key)
            return [name for name, why in waiting.items() if "calls for today" in why]

        partition = min(wait_for(out_of_quota, 120, 2))
        for view in (f"partitions&partition={partition}&showAllEvents=true", "checks"):
            page.goto(f"{lab.url}/assets/outputs/respond/good?view={view}")
            if "partitions" in view:
                page.get_by_role("dialog").get_by_text(partition, exact=True).click()
            page.get_by_text("calls for today are used. Come back after").first.wait_for()
        model["daily_calls"] = 99
        lab.emo("run")
        wait_for(lambda: None not in ui_state.shown(instance, lab).values(), 120, 2)
        assert ui_state.shown(instance, lab) == ui_state.stored(lab)


def test_a_backfill_in_the_browser_stops_early_where_emo_run_does(lab, ui, page):
    page.set_default_timeout(PATIENCE_MS)
    lab.settings["judges"].clear()
    stopping(lab).settings["tasks"] = ["classify", "respond"]
    with ui(), open_instance(lab.study()) as instance:
        wait_for(lambda: instance.get_dynamic_partitions("sample"), every=0.5)
        backfill_all(page, lab.url)
        [done] = wait_for(
            lambda: [b for b in instance.get_backfills() if b.backfill_end_timestamp], 900, 2
        )
        assert done.status.value == "COMPLETED_SUCCESS"
        assert ui_state.shown(instance, lab) == ui_state.stored(lab)
    assert n_judged(lab.endpoint.calls) == (14 + 30) * 4
    assert lab.values(RATES) == STOPPED


def test_a_backfill_of_the_job_leaves_nothing_undone_unsynced_or_unevaluated(lab, ui, page):
    page.set_default_timeout(PATIENCE_MS)
    lab.pool = lab.pool[:3]
    lab.model("good")
    lab.settings["judges"]["faithful"]["variant_pairs"] = "all"
    with ui(), open_instance(lab.study()) as instance:
        wait_for(lambda: instance.get_dynamic_partitions("sample"), every=0.5)
        backfill_all(page, lab.url, "locations/emo_assets/jobs/whole_study")
        [done] = wait_for(
            lambda: [b for b in instance.get_backfills() if b.backfill_end_timestamp], 900, 2
        )
        assert done.status.value == "COMPLETED_SUCCESS" and not done.is_asset_backfill
        assert None not in ui_state.shown(instance, lab).values()
        wait_for(lambda: not ui_state.unevaluated(instance, lab), 120, 2)
        wait_for(lambda: not ui_state.unsynced(instance, lab), 120, 2)


def test_slow_answers_leave_no_table_unsynced(lab):
    lab.model("good")
    lab.endpoint.latency = 6
    lab.emo("run")
    with open_instance(lab.study()) as instance:
        assert ui_state.unsynced(instance, lab) == [] and len(instance.get_runs()) == 1
