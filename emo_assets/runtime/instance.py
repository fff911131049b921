"""The one Dagster instance that `emo run` and the UI share."""

import os
import shutil

import dagster as dg
import sqlalchemy

from emo_assets.dagster_private.migrations import read_migrations_once
from emo_assets.errors import WorkLeft
from emo_assets.runtime.environment import SERVES_FILES_VARIABLE, prepare_environment
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study


def open_instance(study: Study) -> dg.DagsterInstance:
    """Dagster makes its tables step by step, and never mends a set that is half made."""
    read_migrations_once()
    with named_lock(study.data_path, "instance"):
        home = prepare_environment(study)
        os.environ[SERVES_FILES_VARIABLE] = "1"
        unfinished = home / ".being-created"
        if unfinished.exists():
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        if not (home / "history").exists():
            unfinished.touch()
        try:
            instance = dg.DagsterInstance.get()
            # Each of these has a database of its own.
            instance.get_runs(limit=1)
            instance.get_dynamic_partitions("sample")
            instance.all_instigator_state()
        except sqlalchemy.exc.DatabaseError as error:
            fix = "Check its server" if study.cluster else f"Delete {home}, which holds no call"
            raise WorkLeft(f"Dagster's database does not open: {error.orig}. {fix}.") from None
        unfinished.unlink(missing_ok=True)
        return instance
