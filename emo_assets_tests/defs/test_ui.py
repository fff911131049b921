"""A user's first hour, in a browser, against `dagster dev` and workspace.yaml."""

import os
import sys

import dagster as dg
import pytest
from playwright.sync_api import expect

from emo_assets.defs.environment import prepare_environment
from emo_assets.defs.factory import build_definitions
from emo_assets.defs.private.events import latest_check
from emo_assets.defs.private.runs import RANGE_START_TAG
from emo_assets_tests.fakes.endpoint import GOOD, error
from emo_assets_tests.lab import ROOT, bundled_dialogues, free_port, wait_for
from emo_assets_tests.servers import running

PATIENCE_MS = 90_000


def starting_quickly(folder):
    """Dagster starts some twenty processes here, and each would collect garbage as it imports."""
    code = "from emo_assets.garbage import collect_rarely; collect_rarely()"
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(folder)}


def open_launch_dialog(page, url, place="asset-groups"):
    page.goto(f"{url}/{place}")
    groups = "pool artifacts outputs_classify outputs_respond verdicts win_rates report"
    # A job's page has no list of groups beside its graph, which draws only what is in view.
    for group in groups.split() if place == "asset-groups" else []:
        expect(page.get_by_text(group, exact=True).last).to_be_visible(timeout=PATIENCE_MS)
    page.get_by_role("button", name="Materialize all").click()
    return page.get_by_role("dialog").filter(has_text="Partition selection")


def materialize_one(page, url, *keys):
    dialog = open_launch_dialog(page, url)
    for key in keys:
        dialog.get_by_text("Select a partition or create one").first.click()
        page.get_by_role("menuitem", name=key).click()
        dialog.get_by_text("Launch runs to materialize").click()
    with page.expect_response("**/graphql?op=LaunchPipelineExecution"):
        dialog.get_by_role("button", name="Launch 1 run").click()
    # The lineage would go on drawing itself, on a core that the run needs.
    page.goto("about:blank")


def backfill_all(page, url, place="asset-groups"):
    dialog = open_launch_dialog(page, url, place)

    def choose_all():
        for index in range(2):
            dialog.get_by_role("button", name="All", exact=True).nth(index).click()
        return dialog.get_by_role("button", name="Launch backfill").is_enabled()

    # The dialog opens before its partitions have loaded.
    wait_for(choose_all, every=1)
    with page.expect_response("**/graphql?op=LaunchPartitionBackfill"):
        dialog.get_by_role("button", name="Launch backfill").click()
    page.goto("about:blank")


@pytest.fixture
def ui(lab, page, tmp_path):
    """Its address, and its instance."""
    lab.pool = bundled_dialogues(6)
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "image-bare"]}
    lab.model("good")
    lab.judge("faithful", variant_pairs="all")
    refused = lab.pool[1]["turns"][0]["text"]
    lab.endpoint.override = lambda call: error(400) if refused in call.text else None
    prepare_environment(lab.study())
    page.set_default_timeout(PATIENCE_MS)
    port = free_port()
    command = [sys.executable, "-m", "dagster", "dev", "-w", ROOT / "workspace.yaml", "-p", port]
    with (
        running(command, lab.folder / "log", port, cwd=lab.folder, env=starting_quickly(tmp_path)),
        dg.DagsterInstance.get() as instance,
    ):
        wait_for(lambda: instance.get_dynamic_partitions("sample"), every=0.5)
        yield f"http://127.0.0.1:{port}", instance


def test_one_partition_is_materialized_and_shown(lab, page, ui):
    (url, instance), first = ui, lab.pool[0]["id"]
    materialize_one(page, url, first, "image-bare")
    [run] = wait_for(lambda: [r for r in instance.get_runs() if r.is_finished][-1:], 180, 1)
    assert run.is_success
    every_asset = build_definitions(lab.study()).resolve_asset_graph().get_all_asset_keys()
    assert all(instance.get_latest_materialization_events(every_asset).values())
    assert len(lab.endpoint.calls) == 2 + 2
    page.goto(f"{url}/assets/outputs/respond/good?view=partitions&partition={first}|image-bare")
    expect(page.get_by_text(GOOD).first).to_be_visible(timeout=PATIENCE_MS)
    page.get_by_text("Show Markdown").click()
    expect(page.get_by_role("img", name="dialogue")).to_be_visible()


@pytest.mark.opt_in
def test_a_backfill_then_a_new_sample(lab, page, ui):
    url, instance = ui
    backfill_all(page, url)
    # Its runs come in five waves, which on a slow and busy machine take over 400 s.
    [done] = wait_for(
        lambda: [b for b in instance.get_backfills() if b.backfill_end_timestamp], 900, 2
    )
    assert done.status.value == "COMPLETED_SUCCESS"
    runs = instance.get_runs(dg.RunsFilter.for_backfill(done.backfill_id))
    ranged = [run for run in runs if RANGE_START_TAG in run.tags]
    answering = dg.AssetKey(["outputs", "respond", "good"])
    assert sum(answering in run.asset_selection for run in ranged) == 2
    # What waits on both variants follows as they finish, so the daemon's ticks decide into
    # how many runs it falls. It must not take one for each partition.
    assert 2 < len(ranged) < 2 + 12
    # The pool has a run of its own, and tables follow as their parents finish.
    assert len(runs) - len(ranged) <= 5
    for asset in lab.grid().assets:
        assert len(instance.get_materialized_partitions(dg.AssetKey(asset.path))) == 12
    counted = lab.cli("query", "SELECT max(n_units) FROM winrate_overall", "--format", "csv")
    assert counted.stdout.split()[-1] == "10"

    page.goto(f"{url}/assets/tables/outputs?view=checks")
    expect(page.get_by_text("no_failed_outputs").first).to_be_visible(timeout=PATIENCE_MS)
    check = dg.AssetCheckKey(dg.AssetKey(["tables", "outputs"]), "no_failed_outputs")
    # A sensor may have started a run, in which the check is only planned.
    assert not wait_for(lambda: latest_check(instance, check), 120, 1).passed
    page.goto("about:blank")

    lab.pool = bundled_dialogues(7)
    lab.save()
    wait_for(lambda: lab.pool[-1]["id"] in instance.get_dynamic_partitions("sample"), every=0.5)
