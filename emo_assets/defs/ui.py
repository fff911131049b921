"""Runs Dagster's web server and daemon, and ends their runs with them."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from emo_assets.defs.instance import open_instance
from emo_assets.defs.keys import Names
from emo_assets.defs.liveness import adopt_runs, as_launcher, fail_dead_runs
from emo_assets.defs.private.history import move_links
from emo_assets.study.schema import Study

_WORKSPACE = """load_from:
  - python_module:
      module_name: emo_assets.definitions
      location_name: emo_assets
"""
_POLL_SECONDS = 0.5


def serve_ui(study: Study, port: int) -> int:
    """Returns Dagster's exit code."""
    # A background job starts with SIGINT ignored, and Dagster would then ignore SIGTERM too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # A sensor looks at every result, which in a large study takes longer than Dagster's minute.
    os.environ.setdefault("DAGSTER_SENSOR_GRPC_TIMEOUT_SECONDS", "900")
    with open_instance(study) as instance:
        fail_dead_runs(instance, Names(), study)
        move_links(instance, study.files_port)
        workspace = Path(instance.root_directory) / "workspace.yaml"
        workspace.write_text(_WORKSPACE)
        options = ["-w", str(workspace), "--host", "127.0.0.1", "--port", str(port)]
        # Dagster would tell the user to run `dg dev`, a command that they never typed.
        python = [sys.executable, "-W", "ignore:Function `dev_command` is superseded"]
        with subprocess.Popen([*python, "-m", "dagster", "dev", *options]) as process:
            with as_launcher(study) as launcher:
                with contextlib.suppress(KeyboardInterrupt):
                    while process.poll() is None:
                        adopt_runs(instance, Names(), study, launcher)
                        time.sleep(_POLL_SECONDS)
                process.terminate()
                adopt_runs(instance, Names(), study, launcher)
            # The daemon may start one more run before it ends.
            while process.poll() is None:
                time.sleep(_POLL_SECONDS)
                adopt_runs(instance, Names(), study, launcher)
    return max(0, process.returncode)
