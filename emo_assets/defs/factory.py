"""Puts a study's definitions together."""

import multiprocessing
import warnings

import dagster as dg

from emo_assets.dagster_private.runs import STEP_MODULES
from emo_assets.defs.automation import follow_study_sensor, resume_schedules
from emo_assets.defs.pool import pool_asset
from emo_assets.defs.report import report_asset
from emo_assets.defs.stages import stage_assets
from emo_assets.defs.tables import tables_asset
from emo_assets.runtime.cluster import celery_executor
from emo_assets.runtime.keys import JOB_NAME
from emo_assets.study.schema import Study


def build_definitions(study: Study) -> dg.Definitions:
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    assets = [tables_asset(study), report_asset(study)]
    sensors: list[dg.SensorDefinition] = [
        dg.AutomationConditionSensorDefinition(
            "refresh_tables",
            target=dg.AssetSelection.all(),
            default_status=dg.DefaultSensorStatus.RUNNING,
        )
    ]
    if study.pool:
        assets += [pool_asset(study), *stage_assets(study)]
        sensors.append(follow_study_sensor(study))
    description = "For `emo run` and the daily schedule. To backfill, select assets, not this job."
    return dg.Definitions(
        assets=assets,
        jobs=[dg.define_asset_job(JOB_NAME, description=description)],
        sensors=sensors,
        schedules=list(resume_schedules(study)) if study.pool else [],
        executor=_executor(study, len(assets)),
    )


def _executor(study: Study, n_steps: int) -> dg.ExecutorDefinition:
    if study.cluster:
        return celery_executor(study, study.cluster)
    # Steps mostly wait, on endpoints or for a device, so all of them may run at once.
    config: dict[str, object] = {"max_concurrent": n_steps}
    if "forkserver" in multiprocessing.get_all_start_methods():
        modules = ["emo_assets.defs.preload", *STEP_MODULES]
        config["start_method"] = {"forkserver": {"preload_modules": modules}}
    return dg.multiprocess_executor.configured(config)
