"""Taking single events of an asset out of view, and putting them back.

Dagster can only wipe a whole asset, which loses when and in which run each partition was made.
So an event that no longer holds is filed under another asset key, where nothing looks for it.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.schema import AssetEventTagsTable as Tags
from dagster._core.storage.event_log.schema import AssetKeyTable as Assets
from dagster._core.storage.event_log.schema import SqlEventLogStorageTable as Events

from emo_assets.defs.private.events import DATA_VERSION_TAG

_KINDS = {
    "ASSET_MATERIALIZATION": "made",
    "ASSET_OBSERVATION": "observed",
    # Either turns a partition red, if its run failed and nothing was made since.
    "ASSET_MATERIALIZATION_PLANNED": "tried",
    "ASSET_FAILED_TO_MATERIALIZE": "tried",
}
_IDS_PER_STATEMENT = 500
_HERE = "http://127.0.0.1:"
# In a model's text, the quotes would be escaped.
_LINK = re.compile(rf'("url": ?"{re.escape(_HERE)})\d+')


class Event(NamedTuple):
    id: int
    kind: str
    run_id: str
    version: str | None
    is_shown: bool


def partition_history(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[str, list[Event]]:
    """Each partition's events, oldest first. Those from before a wipe are gone for good."""
    is_version = (Tags.c.event_id == Events.c.id) & (Tags.c.key == DATA_VERSION_TAG)
    columns = ["partition", "id", "dagster_event_type", "run_id", "asset_key"]
    query = (
        sqlalchemy.select(*(Events.c[name] for name in columns), Tags.c.value)
        .select_from(Events.outerjoin(Tags, is_version))
        .where(Events.c.asset_key.in_([key.to_string(), _aside(key)]))
        .where(Events.c.partition.is_not(None), Events.c.dagster_event_type.in_(_KINDS))
        .order_by(Events.c.id)
    )
    storage: Any = instance.event_log_storage
    history = defaultdict(list)
    with storage.index_connection() as database:
        own = sqlalchemy.select(Assets.c.wipe_timestamp).where(
            Assets.c.asset_key == key.to_string()
        )
        if wiped_at := database.execute(own).scalar():
            query = query.where(Events.c.timestamp > wiped_at)
        for partition, number, kind, run_id, filed_as, version in database.execute(query).all():
            is_shown = filed_as == key.to_string()
            history[partition].append(Event(number, _KINDS[kind], run_id, version, is_shown))
    return history


def refile(
    instance: dg.DagsterInstance, key: dg.AssetKey, show: Collection[int], hide: Collection[int]
) -> None:
    if not show and not hide:
        return
    storage: Any = instance.event_log_storage
    with storage.index_connection() as database:
        for filed_as, ids in ((_aside(key), list(hide)), (key.to_string(), list(show))):
            for start in range(0, len(ids), _IDS_PER_STATEMENT):
                chosen = Events.c.id.in_(ids[start : start + _IDS_PER_STATEMENT])
                database.execute(Events.update().where(chosen).values(asset_key=filed_as))
    latest = instance.fetch_materializations(key, limit=1).records
    summary = {"last_materialization": dg.serialize_value(latest[0]) if latest else None}
    with storage.index_connection() as database:
        own = Assets.update().where(Assets.c.asset_key == key.to_string())
        database.execute(own.values(cached_status_data=None, **summary))


def move_links(instance: dg.DagsterInstance, port: int) -> None:
    """Points the links that were recorded under another `files_port` at this one."""
    storage: Any = instance.event_log_storage
    with storage.index_connection() as database:
        for column in (Events.c.event, Assets.c.last_materialization):
            number = column.table.c.id
            is_dead = column.like(f"%{_HERE}%") & column.not_like(f"%{_HERE}{port}/%")
            for row, text in database.execute(
                sqlalchemy.select(number, column).where(is_dead)
            ).all():
                moved = {column.name: _LINK.sub(rf"\g<1>{port}", text)}
                database.execute(column.table.update().where(number == row).values(moved))


def _aside(key: dg.AssetKey) -> str:
    return key.with_prefix("emo_withdrawn").to_string()
