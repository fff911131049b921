"""The asset graph, and what Dagster records of a run."""

from datetime import datetime

import dagster as dg
import pytest

from emo_assets import bundle
from emo_assets.defs.environment import prepare_environment
from emo_assets.defs.factory import build_definitions
from emo_assets.defs.keys import PROGRESS_CHECK, Names, sync_dialogues
from emo_assets_tests.fakes.endpoint import error

RESPOND = dg.AssetKey(["outputs", "respond", "good"])


def instance_of(lab):
    prepare_environment(lab.study())
    return dg.DagsterInstance.get()


def greens(instance, key):
    return sorted(instance.get_materialized_partitions(key))


def test_every_sql_file_is_an_asset_or_a_check_with_lineage_back_to_the_pool(lab):
    lab.model("good")
    lab.judge("faithful")
    graph = build_definitions(lab.study()).resolve_asset_graph()
    files = {
        layer: {f.stem for f in (bundle.SQL_DIR / layer).glob("*.sql")}
        for layer in ("marts", "checks")
    }
    assert files["marts"] < {
        key.path[1] for key in graph.get_all_asset_keys() if key.path[0] == "tables"
    }
    assert files["checks"] | {PROGRESS_CHECK} == {key.name for key in graph.asset_check_keys}
    upstream = dg.AssetSelection.assets(["tables", "winrate_overall"]).upstream().resolve(graph)
    assert {"sample_pool", "artifacts/respond", "outputs/respond/good", "verdicts/faithful"} < {
        key.to_user_string() for key in upstream
    }


def test_gpu_and_api_steps_carry_their_tags_pools_and_queues(lab):
    lab.settings["gpus"] = [0]
    lab.settings["models"]["qwen"] = {"kind": "qwen-omni", "model": "q"}
    lab.model("good")
    definitions = build_definitions(lab.study())
    qwen, good = (
        definitions.resolve_assets_def(["outputs", "respond", n]) for n in ("qwen", "good")
    )
    assert (qwen.op.pool, qwen.op.tags["dagster-celery/queue"]) == ("gpu_outputs_qwen", "gpu")
    assert (good.op.pool, good.op.tags["dagster-celery/queue"]) == (None, "api")
    assert next(iter(qwen.specs)).tags["compute"] == "gpu"


@pytest.mark.opt_in
def test_work_left_is_never_green_and_the_steps_below_still_run(lab):
    first, second = (f"{sample['id']}|text-bare" for sample in lab.pool)
    spoilt = lab.pool[1]["turns"][0]["text"]
    lab.endpoint.override = lambda call: error(500) if spoilt in call.text else None
    lab.model("good", max_retries=0)
    lab.judge("first", controls=True)
    lab.emo("run", expect=3)
    with instance_of(lab) as instance:
        assert (
            greens(instance, RESPOND)
            == greens(instance, dg.AssetKey(["verdicts", "first"]))
            == [first]
        )
        check = dg.AssetCheckKey(dg.AssetKey(["tables", "outputs"]), "no_failed_outputs")
        warning = instance.get_latest_asset_check_evaluation_record(check).evaluation
        assert not warning.passed and warning.severity == dg.AssetCheckSeverity.WARN
        table = instance.get_latest_materialization_event(
            dg.AssetKey(["tables", "winrate_overall"])
        )
        shown = table.asset_materialization.metadata
        assert shown["dagster/row_count"].value == len(shown["preview"].records) == 8
        first_column = shown["dagster/column_schema"].schema.columns[0]
        assert first_column.name == "judge" and first_column.description

        lab.endpoint.override = lambda call: None
        lab.emo_here("run")
        assert greens(instance, RESPOND) == sorted([first, second])

        lab.pool[1]["turns"][0]["text"] = "고친 대화"
        lab.endpoint.override = lambda call: error(401)
        lab.emo_here("run", expect=3)
        assert greens(instance, RESPOND) == [first]


@pytest.mark.opt_in
def test_a_distrusted_judge_raises_a_warning(lab, tmp_path):
    lab.settings = {"data_dir": "data"}
    rows = "".join(f"{n},a,a,1\n{n},a,b,1\n" for n in range(20))
    (tmp_path / "v.csv").write_text("sample_id,first_model,second_model,verdict\n" + rows)
    lab.cli("import", "verdicts", tmp_path / "v.csv")
    assert "DISTRUSTED" in lab.emo_here("run").stdout
    with instance_of(lab) as instance:
        check = dg.AssetCheckKey(dg.AssetKey(["tables", "judge_trust"]), "no_distrusted_judge")
        assert not instance.get_latest_asset_check_evaluation_record(check).evaluation.passed


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
def test_the_schedule_resumes_after_the_reset_until_no_work_is_left(lab):
    lab.settings["resume_daily"] = True
    lab.model("good", daily_calls=9, quota_zone="Asia/Seoul", quota_reset="09:00")
    definitions = build_definitions(lab.study())
    schedule = definitions.resolve_schedule_def("resume_daily")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("5 9 * * *", "Asia/Seoul")
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    with instance_of(lab) as instance:
        sync_dialogues(instance, Names(), lab.grid())

        def tick():
            context = dg.build_schedule_context(
                instance, datetime.now(), repository_def=definitions.get_repository_def()
            )
            return schedule.evaluate_tick(context)

        [request] = tick().run_requests
        job = definitions.resolve_job_def("whole_study")
        assert job.execute_in_process(instance=instance, tags=request.tags).success
        assert len(greens(instance, RESPOND)) == len(lab.endpoint.calls) == 2
        assert tick().skip_message == "No work is left."
