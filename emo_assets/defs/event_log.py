"""Dagster's SQLite event log, in the same files, at a fraction of the cost per event."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage

_BUSY_TIMEOUT_SECONDS = 60


@lru_cache(maxsize=8)
def _engine(url: str, process_id: int) -> sqlalchemy.Engine:
    """`process_id` keeps a forked step off its parent's connections."""
    options = {"timeout": _BUSY_TIMEOUT_SECONDS, "check_same_thread": False}
    engine = sqlalchemy.create_engine(url, connect_args=options, max_overflow=-1)
    # Safe against crashes in WAL mode. A power cut may lose the last events, which a run redoes.
    sqlalchemy.event.listen(
        engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=NORMAL")
    )
    return engine


class KeptOpenEventLog(SqliteEventLogStorage):
    """The stock class opens the file, compiles its SQL and checkpoints anew for every event."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptOpenEventLog":
        return cls(str(Path(config_value["base_dir"]) / "history" / "runs"), inst_data)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._initialized_dbs:
            with super()._connect(shard):
                pass
        with self._db_lock, _engine(self.conn_string_for_shard(shard), os.getpid()).begin() as db:
            yield db
