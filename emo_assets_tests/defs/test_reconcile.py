"""Whatever happens to a study, Dagster's records come to equal the store."""

import copy
import random
import signal
import sqlite3
from contextlib import closing
from unittest.mock import patch

import dagster as dg
import pytest

from emo_assets.defs.at_rest import still_at_rest
from emo_assets.defs.factory import build_definitions
from emo_assets.defs.instance import open_instance
from emo_assets.defs.keys import SKIP_RECORDED_TAG, Names, sync_dialogues, whole_range
from emo_assets.defs.liveness import LAUNCHER_TAG
from emo_assets.defs.private.history import move_links
from emo_assets.defs.private.runs import (
    BACKFILL_TAG,
    PARTITION_TAG,
    RANGE_END_TAG,
    RANGE_START_TAG,
    step_failures,
)
from emo_assets.store.database import open_database
from emo_assets.tables.publish import publish_tables
from emo_assets_tests import ui_state
from emo_assets_tests.fakes.endpoint import error
from emo_assets_tests.lab import Lab, bundled_dialogues, wait_for
from emo_assets_tests.servers import kill_group

pytestmark = pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
GOOD, WEAK = (dg.AssetKey(["outputs", "respond", name]) for name in ("good", "weak"))
JUDGE = dg.AssetKey(["verdicts", "faithful"])


class Daemon:
    """Does in this process what the UI and the daemon would."""

    def __init__(self, lab, instance):
        self.lab, self.instance, self.cursors = lab, instance, {}

    def launch(self, keys=None, **tags):
        study = self.lab.study()
        sync_dialogues(self.instance, Names(), self.lab.grid())
        job = build_definitions(study).resolve_job_def("whole_study")
        if keys is None:
            keys = [Names().asset(asset) for asset in self.lab.grid().assets]
            tags = whole_range(self.instance, Names(), study) | {SKIP_RECORDED_TAG: "1"} | tags
        options = {"asset_selection": keys, "tags": tags, "raise_on_error": False}
        return job.execute_in_process(instance=self.instance, **options)

    def tick(self, name):
        definitions = build_definitions(self.lab.study())
        context = dg.build_sensor_context(
            self.instance, self.cursors.get(name), definitions=definitions
        )
        result = definitions.resolve_sensor_def(name).evaluate_tick(context)
        self.cursors[name] = result.cursor
        for request in result.run_requests:
            self.launch(Names().published(self.lab.study()), **request.tags)
        return result.skip_message


@pytest.fixture
def daemon(lab, monkeypatch):
    def without_figures(study):
        (page := study.data_path / "report" / "index.html").parent.mkdir(exist_ok=True)
        page.touch()
        return page

    monkeypatch.setattr("emo_assets.report.site.publish_report", without_figures)
    lab.pool = bundled_dialogues(3)
    lab.model("good", quota_name="its own", max_retries=0)
    lab.model("weak")
    lab.judge("faithful", pairs=[["good", "human"]])
    with open_instance(lab.study()) as instance:
        yield Daemon(lab, instance)


def test_an_edit_touches_one_dialogue_and_undoing_it_brings_back_what_was(lab, daemon):
    daemon.launch()
    before, made = ui_state.stored(lab), ui_state.provenance(daemon.instance, GOOD)
    turn, edited = lab.pool[0]["turns"][0], f"{lab.pool[0]['id']}|text-bare"
    wording, turn["text"] = turn["text"], "고친 대화"
    daemon.tick("follow_study")
    assert ui_state.shown(daemon.instance, lab) == ui_state.stored(lab) != before
    assert ui_state.provenance(daemon.instance, GOOD) == {k: made[k] for k in made if k != edited}
    daemon.launch()
    turn["text"] = wording
    daemon.tick("follow_study")
    assert ui_state.shown(daemon.instance, lab) == ui_state.stored(lab) == before
    assert ui_state.provenance(daemon.instance, GOOD) == made
    latest = daemon.instance.get_latest_materialization_event(GOOD)
    assert (latest.run_id, latest.timestamp) in made.values()

    daemon.instance.wipe_assets([GOOD])
    daemon.instance.add_dynamic_partitions("sample", ["stray"])
    assert "not in the pool: stray" in daemon.tick("follow_study")
    assert ui_state.shown(daemon.instance, lab) == before


def test_a_quota_is_told_on_the_partition_the_asset_and_the_run_of_a_backfill(lab, daemon):
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.settings["models"]["good"]["daily_calls"] = 4
    for variant in lab.settings["variants"]:
        first, *_, last = (f"{sample}|{variant}" for sample in lab.grid().dialogues)
        run = daemon.launch(**{BACKFILL_TAG: "b", RANGE_START_TAG: first, RANGE_END_TAG: last})
    daemon.tick("follow_study")
    instance, notice = daemon.instance, lab.cli("status").stdout.splitlines()[-1]
    assert "its 4 calls for today are used. Come back after" in notice
    assert list(ui_state.waiting(instance, GOOD).values()) == [notice] * 2
    assert ui_state.waiting(instance, JUDGE) == ui_state.waiting(instance, GOOD)
    assert (ui_state.hold_up(instance, GOOD), ui_state.hold_up(instance, WEAK)) == (
        ("WARN", notice),
        None,
    )
    assert {seen.run_id for seen in instance.fetch_observations(GOOD, 9).records} == {run.run_id}
    [failure] = step_failures(run)
    assert notice in failure and "outputs/respond/good, verdicts/faithful" in failure

    lab.settings["models"]["good"]["daily_calls"] = 99
    daemon.tick("follow_study")
    assert ui_state.waiting(instance, GOOD) == {} and ui_state.hold_up(instance, GOOD) is None


def test_a_backfill_of_the_job_makes_every_partition(lab, daemon):
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.settings["judges"]["faithful"]["variant_pairs"] = "all"
    for variant in lab.settings["variants"]:
        first, *_, last = (f"{sample}|{variant}" for sample in lab.grid().dialogues)
        stray = {
            f"{PARTITION_TAG}/sample": lab.pool[0]["id"],
            f"{PARTITION_TAG}/variant": "text-bare",
        }
        tags = {BACKFILL_TAG: "b", RANGE_START_TAG: first, RANGE_END_TAG: last}
        assert daemon.launch(**tags, **stray).success
    assert None not in ui_state.shown(daemon.instance, lab).values()


def test_a_verdict_before_its_replies_fails_and_says_why(lab, daemon):
    one = f"{lab.pool[0]['id']}|text-bare"
    [failure] = step_failures(daemon.launch([JUDGE], **{RANGE_START_TAG: one, RANGE_END_TAG: one}))
    assert "They need results that no step of this run has made" in failure


def test_a_run_that_is_launched_again_does_not_inherit_a_mended_fault(lab, daemon):
    lab.endpoint.override = lambda call: error(401) if call.model == "good" else None
    first = daemon.instance.get_run_by_id(daemon.launch().run_id)
    assert first.is_failure and not [tag for tag in first.tags if tag.startswith("emo/")]
    lab.endpoint.override = lambda call: None
    assert step_failures(daemon.launch(**first.tags)) == []


def test_a_dead_run_of_another_host_is_ended(lab, daemon):
    kill_a_backfill(lab, daemon, random.Random(0))
    daemon.tick("follow_study")
    assert daemon.instance.get_runs()[-1].is_failure


def test_links_follow_files_port(lab, daemon):
    lab.settings["models"]["weak"]["outputs"] = ["text", "audio"]
    daemon.launch()
    move_links(daemon.instance, 4_070)
    latest = daemon.instance.get_latest_materialization_event(WEAK)
    for event in (latest, *daemon.instance.fetch_materializations(WEAK, 9).records):
        assert "127.0.0.1:4070/" in str(event.asset_materialization.metadata)


@pytest.mark.opt_in
def test_no_table_is_unsynced_and_no_check_unevaluated_after_an_edit_and_its_undo(lab, daemon):
    turn = lab.pool[0]["turns"][0]
    for text in (turn["text"], "고친 대화", turn["text"]):
        turn["text"] = text
        lab.run()
        daemon.tick("refresh_tables")
        daemon.tick("follow_study")
    assert (
        ui_state.unsynced(daemon.instance, lab) == ui_state.unevaluated(daemon.instance, lab) == []
    )


def test_a_judges_two_steps_spend_its_day_on_whole_dialogues(lab, daemon):
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    # A dialogue is two variants against the dataset, and two models against themselves.
    lab.settings["judges"]["faithful"] |= {"variant_pairs": "all", "daily_calls": 8}
    daemon.launch()
    results = lab.results("verdicts") + lab.results("variant_verdicts")
    assert [result.dialogue.id for result in results if result.choices] == [lab.pool[0]["id"]] * 8


def test_a_refused_key_is_red_and_names_the_fix_while_others_go_on(lab, daemon):
    lab.endpoint.override = lambda call: error(401) if call.model == "good" else None
    daemon.launch()
    severity, reason = ui_state.hold_up(daemon.instance, GOOD)
    assert severity == "ERROR" and "Check api_key_env" in reason
    assert len(daemon.instance.get_materialized_partitions(WEAK)) == 3


def test_a_verdicts_page_names_the_winner_and_shows_both_replies(lab, daemon):
    daemon.launch()
    event = daemon.instance.get_latest_materialization_event(JUDGE).asset_materialization
    page = {name: value.value for name, value in event.metadata.items()}
    assert page["human, then good"] == "good wins empathy, naturalness, context, overall."
    assert page["human, then good: reason"] == "planted 2"
    assert page["reply of good"].startswith("정말") and page["reply of human"]


def rows(lab):
    with open_database(lab.data) as database:
        return [database.query(f"FROM {name}").rows for name in ("samples", "outputs", "verdicts")]


def kill_a_backfill(lab, daemon, generator):
    """Planned partitions, some answers, and a run that is left as it was."""
    ticks = iter(range(generator.randrange(3)))
    lab.endpoint.override = lambda call: None if next(ticks, None) is not None else error(500)
    lab.run()
    lab.endpoint.override = lambda call: None
    study = lab.study()
    sync_dialogues(daemon.instance, Names(), lab.grid())
    tags = whole_range(daemon.instance, Names(), study) | {LAUNCHER_TAG: "another-host-0"}
    job = build_definitions(study).resolve_job_def("whole_study")
    daemon.instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED, tags=tags)
    assert "running" in ui_state.shown(daemon.instance, lab).values()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.opt_in) for n in range(1, 9))]
)
@pytest.mark.opt_in
def test_any_sequence_of_edits_undos_removals_stops_and_kills(lab, daemon, seed):
    generator, earlier = random.Random(seed), []
    good = lab.settings["models"]["good"]
    acts = ["edit", "undo", "remove", "quota", "kill", "run", "run", "edit", "undo"]
    daemon.launch()
    for number, act in enumerate(generator.sample(acts, len(acts))):
        if act in ("edit", "remove", "quota", "kill"):
            earlier.append(copy.deepcopy(lab.pool))
            generator.choice(lab.pool)["turns"][0]["text"] = f"{number}번째로 고친 대화"
        if act == "remove":
            lab.pool = [*earlier[-1][:1], *earlier[-1][2:]]
        elif act == "undo" and earlier:
            lab.pool = earlier.pop()
        elif act == "kill":
            kill_a_backfill(lab, daemon, generator)
        elif act in ("run", "quota"):
            good["daily_calls"] = 0 if act == "quota" else 999
            daemon.launch()
        daemon.tick("follow_study")
        daemon.tick("refresh_tables")
        assert ui_state.shown(daemon.instance, lab) == ui_state.stored(lab), (number, act)
        left_by_the_daemon = rows(lab)
        publish_tables(lab.study())
        assert rows(lab) == left_by_the_daemon and len(left_by_the_daemon[0]) == len(lab.pool)
    assert daemon.tick("refresh_tables") in ("The tables are current.", "Nothing has changed.")


@pytest.mark.parametrize("name", ["why?", "100%41"])
def test_a_folder_that_the_databases_misread_is_refused_untouched(tmp_path, endpoint, name):
    lab = Lab(tmp_path / name, endpoint)
    refused = lab.cli("run")
    assert refused.exit_code == 2 and "Rename that folder" in refused.stderr
    assert not lab.data.exists()


@pytest.mark.opt_in
def test_a_first_run_killed_while_dagster_makes_its_tables_in_an_odd_folder(tmp_path, endpoint):
    lab = Lab(tmp_path / "in" / "why [1] #2", endpoint)
    lab.model("good")
    with lab.start("run") as run:
        wait_for(lambda: list(lab.data.glob("dagster/history/**/*.db")), every=0.001)
        kill_group(run, signal.SIGKILL)
    assert (lab.data / "dagster" / ".being-created").exists()
    lab.emo("run")
    assert [path.name for path in (tmp_path / "in").iterdir()] == [lab.folder.name]
    with open_instance(lab.study()) as instance:
        assert ui_state.shown(instance, lab) == ui_state.stored(lab)


@pytest.mark.opt_in
def test_a_finished_study_skips_dagster_only_while_nothing_has_changed(lab):
    lab.model("good")
    lab.emo_here("run")
    with patch("emo_assets.defs.launcher.launch", side_effect=AssertionError):
        assert "Nothing to do" in lab.cli("run").stderr
    lab.settings["note"] = "edited"
    assert not still_at_rest(lab.grid())
    del lab.settings["note"]
    for file in (lab.data / "report" / "index.html", next(lab.data.glob("artifacts/*/*.txt"))):
        assert still_at_rest(lab.grid())
        aside = file.rename(lab.folder / "aside")
        assert not still_at_rest(lab.grid())
        aside.rename(file)

    with open_instance(lab.study()) as instance:
        instance.wipe_assets([GOOD])
    lab.emo_here("run")
    with open_instance(lab.study()) as instance:
        assert ui_state.shown(instance, lab) == ui_state.stored(lab)


def test_a_database_that_does_not_open_gets_a_message(lab):
    lab.model("good")
    (folder := lab.data / "dagster" / "history").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "runs.db")) as half_made:
        half_made.execute("CREATE TABLE runs (id)")
    result = lab.cli("run")
    assert result.exit_code == 3 and "which holds no call" in result.stderr
