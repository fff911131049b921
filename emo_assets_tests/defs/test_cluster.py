"""Two Celery workers on real Redis and Postgres, one of them killed."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from emo_assets.defs.instance import open_instance
from emo_assets.defs.keys import Names
from emo_assets.defs.reconcile import Reconciliation
from emo_assets.store.store import Store
from emo_assets_tests import interruption, ui_state
from emo_assets_tests.lab import EMO, free_port, wait_for
from emo_assets_tests.servers import kill_group, needs_programs, running

pytestmark = [pytest.mark.opt_in, needs_programs("redis-server", "initdb", "postgres")]


@contextlib.contextmanager
def postgres(log):
    # Postgres refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        data, port = Path(folder) / "db", free_port()
        subprocess.run(
            ["initdb", "-U", "emo", "-A", "trust", data], user=user, check=True, cwd=folder
        )
        command = ["postgres", "-D", data, "-p", port, "-h", "127.0.0.1", "-k", folder]
        with running(command, log, port, user=user, cwd=folder):
            wait_for(lambda: "ready to accept" in log.read_text())
            yield f"postgresql://emo@127.0.0.1:{port}/postgres"


@pytest.fixture
def cluster(tmp_path, endpoint, monkeypatch):
    """A study with two workers, and its `emo run`, which has made a few calls."""
    lab = interruption.study(tmp_path / "cluster", endpoint)
    lab.settings["cluster"] = {"redeliver_after_seconds": 20}
    endpoint.latency = 0.3
    port = free_port()
    with contextlib.ExitStack() as stack:
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        stack.enter_context(running(redis, tmp_path / "redis.log", port))
        monkeypatch.setenv("EMO_BROKER_URL", f"redis://127.0.0.1:{port}/0")
        monkeypatch.setenv("EMO_POSTGRES_URL", stack.enter_context(postgres(tmp_path / "pg.log")))
        worker = [EMO, "--study", lab.save(), "worker", "--steps", 1]
        workers = [stack.enter_context(running(worker, tmp_path / f"w{n}.log")) for n in (1, 2)]
        run = lab.start("run")
        stack.callback(kill_group, run)
        wait_for(lambda: len(endpoint.calls) > 8 or run.poll() is not None, 180)
        assert run.poll() is None, run.communicate()
        yield lab, workers, run


def test_terminating_a_run_stops_the_calls_of_its_steps(cluster):
    lab, _, _ = cluster
    lab.endpoint.latency = 2
    with open_instance(lab.study()) as instance:
        instance.report_run_canceling(instance.get_runs()[0])
    at_the_end = len(lab.endpoint.calls)
    time.sleep(15)
    assert len(Store(lab.data).answers) == len(lab.endpoint.calls)
    assert len(lab.endpoint.calls) <= at_the_end + 2 * interruption.MOST_IN_FLIGHT


def test_the_tables_equal_a_single_hosts(tmp_path, endpoint, cluster):
    lab, workers, run = cluster
    endpoint_port = int(endpoint.url.split(":")[2].split("/")[0])

    def is_calling(process):
        with contextlib.suppress(psutil.Error):
            steps = psutil.Process(process.pid).children(recursive=True)
            links = (link for step in steps for link in step.net_connections())
            return any(link.raddr and link.raddr.port == endpoint_port for link in links)

    kill_group(wait_for(lambda: next(filter(is_calling, workers), None)))
    out, err = run.communicate(timeout=400)
    assert run.returncode == 0, out + err
    n_made, endpoint.latency = len(endpoint.calls), 0
    single = interruption.study(tmp_path / "single", endpoint)
    n_needed = len(single.run())
    assert n_needed <= n_made <= n_needed + interruption.CONCURRENCY
    assert lab.main_tables() == single.main_tables()

    lab.pool[0]["turns"][0]["text"] = "고친 대화"
    with open_instance(lab.study()) as instance:
        Reconciliation(instance, Names(), lab.grid()).apply()
        assert ui_state.shown(instance, lab) == ui_state.stored(lab)
