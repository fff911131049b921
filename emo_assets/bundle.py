"""Finds the files that sit at the top of a checkout and travel inside a built wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE.parent if (_PACKAGE.parent / "dbt_like_sql").is_dir() else _PACKAGE / "bundled"

SQL_DIR = _ROOT / "dbt_like_sql"
SAMPLE_POOL = _ROOT / "data" / "sample_pool.json"
TEMPLATES = {
    "quickstart": _ROOT / "study.toml",
    "english": _PACKAGE / "study" / "templates" / "english.toml",
    "endpoints": _PACKAGE / "study" / "templates" / "endpoints.toml",
    "hearing": _PACKAGE / "study" / "templates" / "hearing.toml",
    "koed": _PACKAGE / "study" / "templates" / "koed.toml",
}
POOLS = {
    "quickstart": SAMPLE_POOL,
    "endpoints": SAMPLE_POOL,
    "english": _ROOT / "data" / "english_pool.json",
}
SLURM_JOB = _PACKAGE / "study" / "templates" / "job.sbatch"
DAGSTER_YAML = _PACKAGE / "study" / "templates" / "dagster.yaml"
CLUSTER_DAGSTER_YAML = _PACKAGE / "study" / "templates" / "cluster.dagster.yaml"
LANGUAGES_DIR = _PACKAGE / "study" / "languages"
TRANSLATIONS_DIR = _PACKAGE / "translations"
