"""What Dagster's daemon does unasked: follow the pool, and resume when a quota is back."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

import dagster as dg

from emo_assets.run.grid import Grid
from emo_assets.runtime.keys import JOB_NAME, SKIP_RECORDED_TAG, sync_samples, whole_range
from emo_assets.runtime.reconcile import fail_dead_runs, has_live_runs, withdraw_stale_greens
from emo_assets.stages.stage import is_settled
from emo_assets.study.engines import Metered
from emo_assets.study.load import load_study
from emo_assets.study.schema import Study

# Clocks differ, and a call a moment too early would count against yesterday.
_AFTER_RESET = timedelta(minutes=5)


def follow_study_sensor(study: Study) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def follow_study(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Gives each sample a partition, and takes the green from those that an edit outdates."""
        current = load_study(study.file)
        fail_dead_runs(context.instance, current)
        files = (current.file, current.path(current.pool or ""))
        stamp = str([file.stat().st_mtime_ns for file in files])
        if stamp == context.cursor:
            return dg.SkipReason("The study and its pool are unchanged.")
        grid = Grid(current)
        sync_samples(context.instance, grid)
        if not has_live_runs(context.instance):
            withdraw_stale_greens(context.instance, grid, grid.survey())
            context.update_cursor(stamp)
        return dg.SkipReason(f"{len(grid.samples)} samples have partitions.")

    return follow_study


def resume_schedules(study: Study) -> Iterator[dg.ScheduleDefinition]:
    """One for each moment at which some quota resets."""
    rationed = [e for _, e in study.engines() if isinstance(e, Metered) and e.daily_calls]
    resets = sorted({(e.quota_zone, e.quota_reset) for e in rationed})

    def resume(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        grid = Grid(load_study(study.file))
        if all(map(is_settled, grid.survey().values())):
            return dg.SkipReason("No work is left.")
        sync_samples(context.instance, grid)
        return dg.RunRequest(tags=whole_range(context.instance, study) | {SKIP_RECORDED_TAG: "1"})

    for number, (zone, reset) in enumerate(resets or [("UTC", datetime.min.time())], 1):
        start = datetime.combine(date.today(), reset) + _AFTER_RESET
        yield dg.ScheduleDefinition(
            name="resume_daily" if number == 1 else f"resume_daily_{number}",
            job_name=JOB_NAME,
            cron_schedule=f"{start.minute} {start.hour} * * *",
            execution_timezone=zone,
            execution_fn=resume,
            default_status=dg.DefaultScheduleStatus("RUNNING" if study.resume_daily else "STOPPED"),
        )
