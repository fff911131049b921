"""Dagster's SQLite event log, in the same files, at a fraction of the cost per event.

Users' dagster.yaml names both classes by this path, so it alone is private outside `private/`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.noop_compute_log_manager import NoOpComputeLogManager
from dagster._serdes import pack_value
from pydantic_core import to_json

from emo_assets.defs.private.migrations import read_migrations_once

__all__ = ["KeptOpenEventLog", "NoOpComputeLogManager"]

_BUSY_TIMEOUT_SECONDS = 60
# The tables and columns seen in each folder. Dagster looks for them again at every event.
_FOUND: set[tuple[str, str]] = set()
_RECORD = '{"__class__": "EventLogRecord", "event_log_entry": %s, "storage_id": %d}'
_IN_BRIEF = ("status", "cause")
_INSERT_EVENT = (
    "INSERT INTO event_logs (run_id, dagster_event_type, timestamp, step_key, asset_key, "
    "partition, event) VALUES (?, ?, ?, ?, ?, ?, ?)"
)
_INSERT_TAG = (
    "INSERT INTO asset_event_tags (event_id, asset_key, key, value, event_timestamp) "
    "VALUES (?, ?, ?, ?, ?)"
)
_UPDATE_ASSET = (
    "UPDATE asset_keys SET last_materialization = ?, last_run_id = ?, "
    "last_materialization_timestamp = ? WHERE asset_key = ?"
)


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


def _driver(db: sqlalchemy.Connection) -> Any:
    return db.connection.driver_connection


def _as_stored(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M:%S.%f}"


def _in_full_and_in_brief(event: Any) -> tuple[str, str]:
    """Dagster keeps each event twice: in the index, which a partition's page reads, and in the
    run's own log, where a partition's status is enough.
    """
    parsed: Any = pack_value(event)
    in_full = _compact(parsed)
    made = parsed["dagster_event"]["event_specific_data"]["materialization"]
    if not event.asset_materialization.partition:
        return in_full, in_full
    made["metadata_entries"] = [e for e in made["metadata_entries"] if e["label"] in _IN_BRIEF]
    return in_full, _compact(parsed)


def _compact(value: object) -> str:
    """Hangul takes twice the bytes as an escape. Only a lone surrogate needs one."""
    try:
        return to_json(value).decode()
    except ValueError:
        return json.dumps(value)


class KeptOpenEventLog(SqliteEventLogStorage):
    """The stock class opens the file, compiles its SQL and checkpoints anew for every event."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptOpenEventLog":
        read_migrations_once()
        return cls(str(Path(config_value["base_dir"]) / "history" / "runs"), inst_data)

    def has_table(self, table_name: str) -> bool:
        return (self._base_dir, table_name) in _FOUND or self._remember(
            table_name, super().has_table(table_name)
        )

    def _has_asset_key_col_on_connection(self, conn: Any, column_name: str) -> bool:
        return (self._base_dir, column_name) in _FOUND or self._remember(
            column_name, super()._has_asset_key_col_on_connection(conn, column_name)
        )

    def store_event(self, event: Any) -> None:
        """A materialization takes half the time without SQLAlchemy's statements."""
        if not (made := event.asset_materialization):
            return super().store_event(event)
        key, at = made.asset_key.to_string(), _as_stored(event.timestamp)
        about = event.run_id, "ASSET_MATERIALIZATION", at, event.dagster_event.step_key
        in_full, in_brief = _in_full_and_in_brief(event)
        with self.run_connection(event.run_id) as db:
            _driver(db).execute(_INSERT_EVENT, (*about, key, made.partition, in_brief))
        with self.index_transaction() as db:
            index = _driver(db)
            number = index.execute(_INSERT_EVENT, (*about, key, made.partition, in_full)).lastrowid
            tags = self._tags_for_asset_event(event).items()
            index.executemany(_INSERT_TAG, [(number, key, *tag, at) for tag in tags])
            latest = _RECORD % (in_full, number), event.run_id, at, key
            if not index.execute(_UPDATE_ASSET, latest).rowcount:
                self._store_asset_event(db, event, number)

    def dispose(self) -> None:
        """SQLite removes its write-ahead files when the last connection to them is closed."""
        for shard in list(self._initialized_dbs):
            _engine(self.conn_string_for_shard(shard), os.getpid()).dispose()
        super().dispose()

    def _remember(self, name: str, exists: bool) -> bool:
        if exists:
            _FOUND.add((self._base_dir, name))
        return exists

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._initialized_dbs:
            with super()._connect(shard):
                pass
        with self._db_lock, _engine(self.conn_string_for_shard(shard), os.getpid()).begin() as db:
            yield db
