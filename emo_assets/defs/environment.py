"""The variables through which a run's processes find the study. It does not import Dagster."""

import importlib.util
import multiprocessing
import os
import re
import tempfile
from pathlib import Path

from emo_assets import bundle
from emo_assets.errors import InputError
from emo_assets.store.files import write_atomically
from emo_assets.study.location import STUDY_VARIABLE
from emo_assets.study.schema import Study

POSTGRES_VARIABLE = "EMO_POSTGRES_URL"
# Set for runs that `emo ui` will show, which alone serves the files behind their links.
SERVES_FILES_VARIABLE = "EMO_SERVES_FILES"
CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
# A run keeps sockets there, and the whole path of one has at most 103 bytes.
_LONGEST_TEMPORARY_FOLDER = 64
# Imported once by the process that every step is forked from.
PRELOAD = ["emo_assets.defs.preload"]


def start_forkserver(study: Study) -> None:
    """Early, so that it imports Dagster on one core while this process does so on another."""
    if CAN_FORK and not study.cluster:
        from multiprocessing import forkserver

        prepare_environment(study)
        os.environ[SERVES_FILES_VARIABLE] = "1"
        forkserver.set_forkserver_preload(PRELOAD)
        forkserver.ensure_running()


def dagster_home(study: Study) -> Path:
    return (
        Path(os.environ.get("DAGSTER_HOME") or study.data_path / "dagster").expanduser().resolve()
    )


def prepare_environment(study: Study) -> Path:
    """Point this process and its children at the study and its instance."""
    prepare_cluster(study)
    home = dagster_home(study)
    # An instance that Dagster has already used keeps its own settings.
    if not (home / "dagster.yaml").exists() and not (home / "history").exists():
        template = bundle.CLUSTER_DAGSTER_YAML if study.cluster else bundle.DAGSTER_YAML
        write_atomically(home / "dagster.yaml", template.read_bytes())
    os.environ["DAGSTER_HOME"] = str(home)
    os.environ[STUDY_VARIABLE] = str(study.file)
    if len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMPORARY_FOLDER and CAN_FORK:
        os.environ["TMPDIR"] = tempfile.tempdir = "/tmp"
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
    return home


def prepare_cluster(study: Study) -> None:
    if not study.cluster:
        return
    if not importlib.util.find_spec("dagster_celery"):
        raise InputError(f'{study.file}: cluster: needs its extra: pip install ".[cluster]"')
    for name, scheme in ((study.cluster.broker_env, "redis"), (POSTGRES_VARIABLE, "postgresql")):
        if not os.environ.get(name):
            raise InputError(f"{study.file}: cluster: put {name}={scheme}://... in .env.")
    # dagster-postgres installs psycopg2, which is no longer SQLAlchemy's default driver.
    url = os.environ[POSTGRES_VARIABLE]
    os.environ[POSTGRES_VARIABLE] = re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", url)
