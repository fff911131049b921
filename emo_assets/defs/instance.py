"""The one Dagster instance that `emo run` and the UI share."""

import os
import shutil
import socket
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dagster as dg
import sqlalchemy
from filelock import FileLock, Timeout

from emo_assets.defs.environment import SERVES_FILES_VARIABLE, dagster_home, prepare_environment
from emo_assets.defs.private.migrations import read_migrations_once
from emo_assets.errors import InputError, WorkLeft
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study


@contextmanager
def open_instance(study: Study) -> Iterator[dg.DagsterInstance]:
    try:
        with _on_this_host_alone(study), _whole_instance(study) as instance:
            yield instance
    except sqlalchemy.exc.DatabaseError as error:
        home = dagster_home(study)
        fix = f"If its disk is not full, delete {home}, which holds no call"
        fix = "Check its server" if study.cluster else fix
        raise WorkLeft(f"Dagster's database cannot be used: {error.orig}. {fix}.") from None


@contextmanager
def _on_this_host_alone(study: Study) -> Iterator[None]:
    """SQLite's write-ahead log is in one host's memory, so a second host would corrupt it."""
    host, folder = socket.gethostname(), study.data_path / "locks"
    own = folder / f"{uuid.uuid4().hex}@{host}.open"
    with ExitStack() as held:
        with named_lock(study.data_path, "instance"):
            for file in [] if study.cluster else folder.glob("*.open"):
                try:
                    with FileLock(file).acquire(blocking=False):
                        file.unlink(missing_ok=True)
                except Timeout:
                    if (other := file.stem.partition("@")[2]) != host:
                        raise InputError(
                            f"`emo run` or `emo ui` has this study open on {other}, and Dagster's "
                            "records take one host at a time. End that, or go there. `emo status`, "
                            "`emo query` and `emo report` work from any host."
                        ) from None
            held.callback(own.unlink, missing_ok=True)
            held.enter_context(FileLock(own))
        yield


def _whole_instance(study: Study) -> dg.DagsterInstance:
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
        instance = dg.DagsterInstance.get()
        # Each of these has a database of its own.
        instance.get_runs(limit=1)
        instance.get_dynamic_partitions("sample")
        instance.all_instigator_state()
        unfinished.unlink(missing_ok=True)
        return instance
