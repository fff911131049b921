"""Which of a study's runs are alive, and ending those whose `emo run` or `emo ui` is gone."""

import multiprocessing
import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import dagster as dg
from filelock import Timeout

from emo_assets.defs.keys import Names
from emo_assets.defs.private.runs import HIDDEN, fail_run, is_from_the_ui, is_of_every_asset
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study

# Names the lock that a run's `emo run` or `emo ui` holds for as long as it lives.
LAUNCHER_TAG = f"{HIDDEN}launcher"
_UNDER_WAY = [dg.DagsterRunStatus[n] for n in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
_POLL_SECONDS = 0.5
# Reading a run costs as much as recording two partitions.
_POLLS_PER_QUERY = 4


@contextmanager
def as_launcher(study: Study) -> Iterator[dict[str, str]]:
    """The tags of runs that are to end when this block does."""
    name = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
    with named_lock(study.data_path, name):
        yield {LAUNCHER_TAG: name}


def live_runs(
    instance: dg.DagsterInstance, names: Names, study: Study, queued_too: bool = False
) -> list[dg.DagsterRun]:
    statuses = [*_UNDER_WAY, dg.DagsterRunStatus.QUEUED] if queued_too else _UNDER_WAY
    ours = set(names.every_asset(study))
    live = []
    for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
        is_whole = run.job_name == names.job or is_of_every_asset(run)
        if is_whole or ours & set(run.asset_selection or []):
            live.append(run)
    return live


def adopt_runs(
    instance: dg.DagsterInstance, names: Names, study: Study, tags: dict[str, str]
) -> None:
    """Makes the runs that the UI has started end with this launcher."""
    for run in live_runs(instance, names, study):
        if is_from_the_ui(run) and not run.tags.get(LAUNCHER_TAG, "").endswith(run.run_id):
            instance.add_run_tags(run.run_id, {LAUNCHER_TAG: f"{tags[LAUNCHER_TAG]} {run.run_id}"})


def fail_dead_runs(instance: dg.DagsterInstance, names: Names, study: Study) -> None:
    """A killed run stays "started" for ever, and would hold its pools in the queue."""
    for run in live_runs(instance, names, study):
        if _is_orphan(run, study):
            current = instance.get_run_by_id(run.run_id)
            if current and not current.is_finished:
                fail_run(instance, current, "The `emo run` or `emo ui` that started it has ended.")


class RunWatch:
    """Tells a step that its run is over. Nothing else does on Celery, or when `emo ui` ends."""

    def __init__(self, instance: dg.DagsterInstance, run_id: str, study: Study) -> None:
        self.cancel = threading.Event()
        self.has_fired = False
        self._instance, self._run_id, self._study = instance, run_id, study
        self._look()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        for tick in count(1):
            if self.cancel.wait(_POLL_SECONDS):
                return
            self._look(asks_dagster=tick % _POLLS_PER_QUERY == 0)

    def _look(self, asks_dagster: bool = True) -> None:
        if asks_dagster:
            self._run = self._instance.get_run_by_id(self._run_id)
        run = self._run
        is_over = not run or run.is_finished or run.status == dg.DagsterRunStatus.CANCELING
        if is_over or (run and _is_orphan(run, self._study)):
            self.has_fired = True
            self.cancel.set()


def _is_orphan(run: dg.DagsterRun, study: Study) -> bool:
    # A run that is launched again inherits the tag, which was about its parent.
    launcher, _, meant_for = run.tags.get(LAUNCHER_TAG, "").partition(" ")
    if not launcher or (meant_for != run.run_id if meant_for else run.parent_run_id):
        return False
    try:
        with named_lock(study.data_path, launcher).acquire(blocking=False):
            return True
    except Timeout:
        return False


def end_with_parent() -> None:
    """Dagster leaves a step running when its run is killed, and it would go on spending."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()
