"""Dagster reads all its migration scripts again for every database that a process opens."""

from functools import cache
from typing import Any

from dagster._core.storage import sql

_StockScripts = sql.ScriptDirectory


@cache
def _scripts_at(location: str) -> Any:
    config = sql.Config()
    config.set_main_option("script_location", location)
    scripts = _StockScripts.from_config(config)
    scripts.get_heads()
    return scripts


class _ScriptsReadOnce:
    @staticmethod
    def from_config(config: Any) -> Any:
        return _scripts_at(config.get_main_option("script_location"))


def read_migrations_once() -> None:
    """Reads them now, for this process and its forks. Only the check for the newest is changed."""
    _scripts_at(sql.ALEMBIC_SCRIPTS_LOCATION)
    sql.ScriptDirectory = _ScriptsReadOnce  # type: ignore[assignment,misc]
