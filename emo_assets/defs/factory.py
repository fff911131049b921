"""Puts a study's definitions together."""

import re
import warnings

import dagster as dg

from emo_assets.defs.automation import follow_study_sensor, refresh_tables_sensor, resume_schedules
from emo_assets.defs.cluster import celery_executor
from emo_assets.defs.environment import CAN_FORK, PRELOAD
from emo_assets.defs.keys import Names
from emo_assets.defs.own_sql import own_definitions
from emo_assets.defs.private.step_events import stop_steps_without_blocking
from emo_assets.defs.stages import pool_asset, stage_assets
from emo_assets.defs.tables import report_asset, tables_asset
from emo_assets.errors import InputError
from emo_assets.study.schema import Study


def build_definitions(study: Study) -> dg.Definitions:
    """For a Dagster that is the study's own."""
    parts = _definitions(Names(), study)
    executor = _executor(study, len(list(parts.assets or [])))
    return dg.Definitions.merge(parts, dg.Definitions(executor=executor))


def guest_definitions(study: Study, prefix: str | None) -> dg.Definitions:
    """For someone else's Dagster, which has the say on the executor."""
    if prefix is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise InputError(f"prefix: '{prefix}' cannot begin a name. Use letters, digits and '_'.")
    return _definitions(Names(prefix, is_guest=True), study)


def _definitions(names: Names, study: Study) -> dg.Definitions:
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    warnings.filterwarnings("ignore", ".*varying BackfillPolicies")
    assets = [tables_asset(names, study), report_asset(names, study)]
    sensors = [refresh_tables_sensor(names, study)]
    if study.pool:
        assets += [pool_asset(names, study), *stage_assets(names, study)]
        sensors.append(follow_study_sensor(names, study))
    job = dg.define_asset_job(
        names.job,
        dg.AssetSelection.assets(*names.every_asset(study)),
        description="Every asset of the study. `emo run` and the schedule launch it.",
    )
    schedules = list(resume_schedules(names, study)) if study.pool else []
    ours = dg.Definitions(assets=assets, jobs=[job], sensors=sensors, schedules=schedules)
    return dg.Definitions.merge(ours, own_definitions(names, study))


def _executor(study: Study, n_steps: int) -> dg.ExecutorDefinition:
    if study.cluster:
        return celery_executor(study, study.cluster)
    # Steps mostly wait, on endpoints or for a device, so all of them may run at once.
    config: dict[str, object] = {"max_concurrent": n_steps}
    # A step starts with those above it: see defs/overlap.py.
    config["step_dependency_config"] = {"require_upstream_step_success": False}
    stop_steps_without_blocking("forkserver" if CAN_FORK else "spawn")
    if CAN_FORK:
        config["start_method"] = {"forkserver": {"preload_modules": PRELOAD}}
    return dg.multiprocess_executor.configured(config)
