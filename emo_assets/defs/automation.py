"""What Dagster's daemon does unasked: follow the store, and resume when a quota is back."""

import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta

import dagster as dg

from emo_assets.defs.keys import SKIP_RECORDED_TAG, Names, sync_dialogues, whole_range
from emo_assets.defs.liveness import fail_dead_runs, live_runs
from emo_assets.defs.private.runs import HIDDEN
from emo_assets.defs.reconcile import Reconciliation
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.stage import is_settled
from emo_assets.pool.layout import table_in
from emo_assets.providers.metered import Metered
from emo_assets.records import digest
from emo_assets.store.database import built_from
from emo_assets.store.store import written_files
from emo_assets.study.load import load_study
from emo_assets.study.schema import Study
from emo_assets.tables.own_sql import own_files

# Clocks differ, and a call a moment too early would count against yesterday.
_AFTER_RESET = timedelta(minutes=5)
_TICK_SECONDS = 10
# A stop runs out, and a file may be put in by hand, with nothing in the stamp to show it.
_LOOK_ANYWAY_SECONDS = 600
_TABLES_TAG = f"{HIDDEN}tables"
_UNCHANGED = "Nothing has changed."
_BUSY = "A run is at work."


def _stamp(instance: dg.DagsterInstance, names: Names, study: Study) -> str:
    """Changes when a look at every result could find something new."""
    files = [study.file, *own_files(study.sql_path), *written_files(study.data_path)]
    files += [table_in(study.path(study.pool))] if study.pool else []
    return digest(
        [(file.name, file.stat().st_mtime_ns, file.stat().st_size) for file in files],
        [(run.run_id, run.status.value) for run in instance.get_runs(limit=10)],
        list(instance.get_dynamic_partitions(names.samples)),
        time.time() // _LOOK_ANYWAY_SECONDS,
    )


def follow_study_sensor(names: Names, study: Study) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("follow_study"),
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def follow_study(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Keeps the partitions and their colours equal to the pool and the store."""
        instance, current = context.instance, load_study(study.file)
        fail_dead_runs(instance, names, current)
        if (stamp := _stamp(instance, names, current)) == context.cursor:
            return dg.SkipReason(_UNCHANGED)
        grid = Grid(current)
        strays = sync_dialogues(instance, names, grid)
        removed = f" Removed, as they are not in the pool: {', '.join(strays)}." if strays else ""
        is_busy = bool(live_runs(instance, names, current))
        if is_busy or (_has_begun(grid) and not Reconciliation(instance, names, grid).apply()):
            return dg.SkipReason(_BUSY + removed)
        context.update_cursor(stamp)
        return dg.SkipReason(f"{len(grid.dialogues)} samples have partitions.{removed}")

    return follow_study


def refresh_tables_sensor(names: Names, study: Study) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("refresh_tables"),
        asset_selection=dg.AssetSelection.assets(*names.published(study)),
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def refresh_tables(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Rebuilds the tables and the report whenever they no longer show the store."""
        instance, current = context.instance, load_study(study.file)
        if (stamp := _stamp(instance, names, current)) == context.cursor:
            return dg.SkipReason(_UNCHANGED)
        if live_runs(instance, names, current, queued_too=True):
            return dg.SkipReason(_BUSY)
        context.update_cursor(stamp)
        if not _has_begun(grid := Grid(current)):
            return dg.SkipReason("There are no results yet.")
        # The partitions come first, or the tables would be older than they are.
        (view := Reconciliation(instance, names, grid)).apply()
        if view.is_published():
            return dg.SkipReason("The tables are current.")
        tags = {_TABLES_TAG: view.version}
        tries = instance.get_runs(dg.RunsFilter(tags=tags), limit=2)
        if len(tries) == 2 and not any(run.is_success for run in tries):
            return dg.SkipReason(f"Building these tables keeps failing: see run {tries[0].run_id}.")
        return dg.RunRequest(tags=tags)

    return refresh_tables


def _has_begun(grid: Grid) -> bool:
    """A new study shows nothing as made until its user has run something."""
    return bool(written_files(grid.study.data_path) or built_from(grid.study.data_path))


def resume_schedules(names: Names, study: Study) -> Iterator[dg.ScheduleDefinition]:
    """One for each moment at which some quota resets."""
    rationed = [e for _, e in study.engines() if isinstance(e, Metered) and e.daily_calls]
    resets = sorted({(e.quota_zone, e.quota_reset) for e in rationed})

    def resume(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        grid = Grid(load_study(study.file))
        if all(map(is_settled, grid.survey().values())):
            return dg.SkipReason("No work is left.")
        sync_dialogues(context.instance, names, grid)
        everything = whole_range(context.instance, names, study)
        return dg.RunRequest(tags=everything | {SKIP_RECORDED_TAG: "1"})

    for number, (zone, reset) in enumerate(resets or [("UTC", datetime.min.time())], 1):
        start = datetime.combine(date.today(), reset) + _AFTER_RESET
        yield dg.ScheduleDefinition(
            name=names.of("resume_daily" if number == 1 else f"resume_daily_{number}"),
            job_name=names.job,
            cron_schedule=f"{start.minute} {start.hour} * * *",
            execution_timezone=zone,
            execution_fn=resume,
            default_status=dg.DefaultScheduleStatus("RUNNING" if study.resume_daily else "STOPPED"),
        )
