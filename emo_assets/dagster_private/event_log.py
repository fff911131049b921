"""Dagster's SQLite event log, in the same files, at a fraction of the cost per event."""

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
from dagster._core.storage.event_log.schema import AssetKeyTable, SqlEventLogStorageTable

_BUSY_TIMEOUT_SECONDS = 60
# The tables and columns seen in each folder. Dagster looks for them again at every event.
_FOUND: set[tuple[str, str]] = set()
_RECORD = '{"__class__": "EventLogRecord", "event_log_entry": %s, "storage_id": %d}'
_IN_BRIEF = ("status", "cause")
_INSERT_EVENT = SqlEventLogStorageTable.insert()
_UPDATE_ASSET = AssetKeyTable.update().where(
    AssetKeyTable.c.asset_key == sqlalchemy.bindparam("key")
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


def _in_full_and_in_brief(event: str) -> tuple[str, str]:
    """Dagster keeps each event twice: in the index, which a partition's page reads, and in the
    run's own log, where its status is enough.
    """
    parsed = json.loads(event)
    in_full = _compact(parsed)
    made = parsed["dagster_event"]["event_specific_data"]["materialization"]
    if made["partition"]:
        entries = made["metadata_entries"]
        made["metadata_entries"] = [entry for entry in entries if entry["label"] in _IN_BRIEF]
    return in_full, _compact(parsed)


def _compact(value: object) -> str:
    """Hangul takes twice the bytes as an escape. Only a lone surrogate needs one."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()


class KeptOpenEventLog(SqliteEventLogStorage):
    """The stock class opens the file, compiles its SQL and checkpoints anew for every event."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptOpenEventLog":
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
        """For a partition's event, the statements are built once and not every time."""
        if not (event.dagster_event and event.dagster_event.is_step_materialization):
            return super().store_event(event)
        row = self._event_to_row(event)
        row["event"], in_brief = _in_full_and_in_brief(row["event"])
        with self.run_connection(event.run_id) as db:
            db.execute(_INSERT_EVENT, row | {"event": in_brief})
        with self.index_transaction() as db:
            event_id = db.execute(_INSERT_EVENT, row).lastrowid
            self._store_asset_event_tags(db, [event], [event_id])
            latest = {
                "key": row["asset_key"],
                "last_materialization": _RECORD % (row["event"], event_id),
                "last_run_id": event.run_id,
                "last_materialization_timestamp": datetime.fromtimestamp(event.timestamp, UTC),
            }
            if not db.execute(_UPDATE_ASSET, latest).rowcount:
                self._store_asset_event(db, event, event_id)

    def dispose(self) -> None:
        """SQLite removes its write-ahead files when the last connection to them is closed."""
        for shard in self._initialized_dbs:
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
