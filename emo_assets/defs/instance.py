"""The one Dagster instance that `emo run` and the UI share."""

import os
from pathlib import Path

from emo_assets import bundle
from emo_assets.store.files import write_atomically
from emo_assets.study.location import STUDY_VARIABLE
from emo_assets.study.schema import Study


def prepare_environment(study: Study) -> Path:
    """Point this process and its children at the study and its instance."""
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
