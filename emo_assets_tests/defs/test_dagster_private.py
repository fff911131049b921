"""Each thing that Dagster does not promise, on stub assets. A failure means that it changed."""

import importlib
import warnings
from contextlib import contextmanager
from unittest.mock import patch

import dagster as dg
import pytest
from alembic.script import Script, ScriptDirectory
from dagster._core.storage import sql, tags
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from filelock import FileLock

from emo_assets import bundle
from emo_assets.defs import event_log
from emo_assets.defs.private import RECORD_FILES, events, history, runs
from emo_assets.defs.private.celery import worker_app

warnings.filterwarnings("ignore", category=dg.BetaWarning)
LETTERS = dg.StaticPartitionsDefinition(list("abcd"))
RANGED = {"partitions_def": LETTERS, "backfill_policy": dg.BackfillPolicy.single_run()}
A_TO_C = {runs.RANGE_START_TAG: "a", runs.RANGE_END_TAG: "c"}


@dg.asset(output_required=False, **RANGED)
def parent(context):
    assert context.partition_keys == list("abc")
    event = dg.AssetMaterialization("parent", partition="b", tags={events.DATA_VERSION_TAG: "7"})
    events.record(context, event)
    assert list(context.op_execution_context.consume_events()) == []
    yield events.release_children(context.asset_key)


@dg.asset(deps=[parent], **RANGED)
def child() -> None:
    pass


@dg.asset
def broken():
    raise ValueError("the root cause")


defs = dg.Definitions([broken], jobs=[dg.define_asset_job("all")], executor=dg.in_process_executor)


@pytest.fixture
def instance(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    (tmp_path / "dagster.yaml").write_bytes(bundle.DAGSTER_YAML.read_bytes())
    with dg.DagsterInstance.get() as opened:
        yield opened


def test_a_step_turns_only_its_own_partitions_green_and_its_children_still_run(instance):
    dg.materialize([parent, child], instance=instance, tags=A_TO_C)
    assert events.recorded_versions(instance, parent.key) == {"b": "7"}
    assert instance.get_materialized_partitions(parent.key) == {"b"}
    assert instance.get_materialized_partitions(child.key) == set("abc")


@pytest.mark.parametrize(("environment", "count"), [({}, 3), (runs.ONE_PLANNED_EVENT, 1)])
def test_one_planned_event(instance, monkeypatch, environment, count):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    result = dg.materialize([child], instance=instance, tags=A_TO_C)
    planned = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
    assert len(instance.all_logs(result.run_id, of_type=planned)) == count


def test_an_event_is_taken_out_of_view_and_put_back_with_its_run(instance):
    made = {p: dg.materialize([child], instance=instance, partition_key=p).run_id for p in "ab"}

    def latest():
        return instance.get_latest_materialization_event(child.key).run_id

    event = history.partition_history(instance, child.key)["b"][-1]
    assert (event.kind, event.run_id, event.is_shown) == ("made", made["b"], True)
    history.refile(instance, child.key, show=[], hide=[event.id])
    assert instance.get_materialized_partitions(child.key) == {"a"} and latest() == made["a"]
    assert not history.partition_history(instance, child.key)["b"][-1].is_shown
    history.refile(instance, child.key, show=[event.id], hide=[])
    assert instance.get_materialized_partitions(child.key) == set("ab") and latest() == made["b"]
    instance.wipe_assets([child.key])
    assert history.partition_history(instance, child.key) == {}


def test_a_runs_records_are_in_the_known_files(instance, tmp_path):
    dg.materialize([child], instance=instance, partition_key="a")
    assert all(list(tmp_path.glob(pattern)) for pattern in RECORD_FILES)


def test_the_job_of_every_asset_is_known_by_its_name(instance):
    run = instance.create_run_for_job(defs.resolve_implicit_global_asset_job_def())
    assert runs.is_of_every_asset(run) and not runs.is_from_the_ui(run)


def test_the_tag_of_a_backfill_and_the_modules_of_a_step():
    assert runs.BACKFILL_TAG == tags.BACKFILL_ID_TAG
    assert all(importlib.import_module(name) for name in runs.STEP_MODULES)


def test_a_job_of_a_module_runs_and_names_the_root_of_its_failure(instance):
    with dg.execute_job(runs.job_in(__name__, "defs", "all"), instance) as result:
        assert runs.step_failures(result) == ["broken: ValueError: the root cause"]


def test_a_failed_run_frees_its_pool(instance):
    run = instance.create_run_for_job(defs.resolve_job_def("all"))
    log = instance.event_log_storage
    log.set_concurrency_slots("gpu", 1)
    log.claim_concurrency_slot("gpu", run.run_id, "broken")
    runs.fail_run(instance, run, "killed")
    assert instance.get_run_by_id(run.run_id).is_failure
    assert log.get_concurrency_info("gpu").active_slot_count == 0


def test_the_classes_that_dagster_yaml_names_are_in_use(instance):
    assert type(instance.event_log_storage) is event_log.KeptOpenEventLog
    assert type(instance.compute_log_manager) is event_log.NoOpComputeLogManager


def test_the_event_log_keeps_its_files_open_and_the_stock_class_reads_them(
    instance, tmp_path, monkeypatch
):
    dg.materialize([child], instance=instance, partition_key="a")
    opened, connect = [], SqliteEventLogStorage._connect

    @contextmanager
    def counted(self, shard):
        opened.append(shard)
        with connect(self, shard) as connection:
            yield connection

    monkeypatch.setattr(SqliteEventLogStorage, "_connect", counted)
    dg.materialize([child], instance=instance, tags=A_TO_C)
    assert len(opened) == 1, "only to create the run's own file"
    stock = SqliteEventLogStorage(str(tmp_path / "history" / "runs"))
    assert stock.get_materialized_partitions(child.key) == set("abc")
    [entry] = (record.asset_entry for record in stock.get_asset_records([child.key]))
    assert [entry.last_materialization_record] == stock.fetch_materializations(child.key, 1).records
    assert entry.last_run_id == entry.last_materialization.run_id
    overridden = {name for name in vars(event_log.KeptOpenEventLog) if name[:2] != "__"}
    assert overridden - set(dir(SqliteEventLogStorage)) == {"_remember"}


def test_a_partitions_rows_are_those_that_the_stock_class_writes(instance, tmp_path):
    for letter in "ab":
        dg.materialize([child], instance=instance, partition_key=letter)
    stock = SqliteEventLogStorage(str(tmp_path / "stock"))
    for record in instance.fetch_materializations(child.key, 2, ascending=True).records:
        stock.store_event(record.event_log_entry)

    def rows(log):
        with log.index_connection() as db:
            return db.exec_driver_sql(
                "SELECT run_id, timestamp, step_key, e.asset_key, partition, key, value, "
                "event_timestamp, last_run_id, last_materialization_timestamp FROM event_logs e "
                "JOIN asset_event_tags ON event_id = e.id JOIN asset_keys USING (asset_key) "
                "WHERE dagster_event_type = 'ASSET_MATERIALIZATION' ORDER BY e.id"
            ).all()

    assert rows(instance.event_log_storage) == rows(stock) and len(rows(stock)) == 2


def test_an_asset_without_partitions_has_its_details_in_the_runs_log_too(instance, tmp_path):
    @dg.asset
    def table():
        return dg.MaterializeResult(metadata={"rows": 3, "first": "그래"})

    run_id = dg.materialize([table], instance=instance).run_id
    stock = SqliteEventLogStorage(str(tmp_path / "history" / "runs"))
    [logged] = stock.get_logs_for_run(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
    [record] = stock.get_asset_records([table.key])
    assert logged == record.asset_entry.last_materialization
    assert list(logged.asset_materialization.metadata) == ["rows", "first"]


def test_a_partition_keeps_its_details_once_and_no_write_ahead_file_is_left(instance, tmp_path):
    details = {"status": "ok", "reply": "그래\\ \udc80"}

    @dg.asset(partitions_def=LETTERS)
    def detailed():
        return dg.MaterializeResult(metadata=details)

    run_id = dg.materialize([detailed], instance=instance, partition_key="a").run_id
    [on_its_page] = instance.fetch_materializations(detailed.key, 1).records
    assert {k: v.value for k, v in on_its_page.asset_materialization.metadata.items()} == details
    [logged] = instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
    assert list(logged.asset_materialization.metadata) == ["status"]
    instance.event_log_storage.dispose()
    assert list((tmp_path / "history" / "runs").glob("*-wal")) == []


@pytest.mark.opt_in
def test_a_celery_worker_knows_dagsters_task_and_leaves_a_running_one_alone(tmp_path):
    pytest.importorskip("dagster_celery")
    from celery.exceptions import Retry

    config = {"broker": "memory://", "config_source": {"task_acks_late": True}}
    app = worker_app(config, lambda task_id: FileLock(tmp_path / "step"))
    assert app.conf.task_acks_late
    with FileLock(tmp_path / "step"), pytest.raises(Retry):
        app.tasks["execute_plan"].run({}, {})


def test_opening_an_instance_again_reads_no_migration_script(instance):
    stock = ScriptDirectory.from_config(sql.get_alembic_config(sqlite_event_log.__file__))
    head = stock.get_current_head()
    with patch.object(Script, "_from_path") as read, dg.DagsterInstance.get() as again:
        again.get_runs(limit=1)
        again.all_instigator_state()
        assert again.event_log_storage.alembic_version() == (head, head)
    assert not read.called
