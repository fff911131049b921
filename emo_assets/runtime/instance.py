"""The one Dagster instance that `emo run` and the UI share."""

import importlib.util
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import dagster as dg
import sqlalchemy

from emo_assets import bundle
from emo_assets.errors import InputError, WorkLeft
from emo_assets.records import digest
from emo_assets.store.files import write_atomically
from emo_assets.store.store import named_lock
from emo_assets.study.location import STUDY_VARIABLE
from emo_assets.study.schema import Study

POSTGRES_VARIABLE = "EMO_POSTGRES_URL"
# Set for runs that `emo ui` will show, which alone serves the files behind their links.
SERVES_FILES_VARIABLE = "EMO_SERVES_FILES"


def open_instance(study: Study) -> dg.DagsterInstance:
    """Dagster makes its tables step by step, and never mends a set that is half made."""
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


def prepare_environment(study: Study) -> Path:
    """Point this process and its children at the study and its instance."""
    prepare_cluster(study)
    home = Path(os.environ.get("DAGSTER_HOME") or study.data_path / "dagster").expanduser()
    home = home.resolve()
    # An instance that Dagster has already used keeps its own settings.
    if not (home / "dagster.yaml").exists() and not (home / "history").exists():
        template = bundle.CLUSTER_DAGSTER_YAML if study.cluster else bundle.DAGSTER_YAML
        write_atomically(home / "dagster.yaml", template.read_bytes())
    os.environ["DAGSTER_HOME"] = str(_fit_for_a_url(home))
    os.environ[STUDY_VARIABLE] = str(study.file)
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
    return home


def _fit_for_a_url(home: Path) -> Path:
    """Dagster puts the path into SQLite's URL unquoted, so such a folder is reached by a link."""
    if not re.search("[?%]", str(home)):
        return home
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    link = cache / "emo-assets" / f"dagster-{digest(str(home))}"
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(home, target_is_directory=True)
    return link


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
