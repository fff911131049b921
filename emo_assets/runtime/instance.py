"""The one Dagster instance that `emo run` and the UI share."""

import importlib.util
import os
import re
from pathlib import Path

from emo_assets import bundle
from emo_assets.errors import InputError
from emo_assets.store.files import write_atomically
from emo_assets.study.location import STUDY_VARIABLE
from emo_assets.study.schema import Study

POSTGRES_VARIABLE = "EMO_POSTGRES_URL"


def prepare_environment(study: Study) -> Path:
    """Point this process and its children at the study and its instance."""
    prepare_cluster(study)
    home = Path(os.environ.get("DAGSTER_HOME") or study.data_path / "dagster").expanduser()
    home = home.resolve()
    # An instance that Dagster has already used keeps its own settings.
    if not (home / "dagster.yaml").exists() and not (home / "history").exists():
        template = bundle.CLUSTER_DAGSTER_YAML if study.cluster else bundle.DAGSTER_YAML
        write_atomically(home / "dagster.yaml", template.read_bytes())
    os.environ["DAGSTER_HOME"] = str(home)
    os.environ[STUDY_VARIABLE] = str(study.file)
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
