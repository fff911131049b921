"""What Dagster's UI would show of a study, and what the store says that it should."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from emo_assets.defs.factory import build_definitions
from emo_assets.defs.keys import PROGRESS_CHECK, Names, partition_key
from emo_assets.defs.private.events import recorded_versions
from emo_assets.pipeline.stage import is_settled, version_of

_COLOURS = {"MATERIALIZED": "green", "FAILED": "red", "IN_PROGRESS": "running"}


def shown(instance, lab, names=None):
    """By asset and partition: its data version if it is green, else its colour."""
    names, grid, found = names or Names(), lab.grid(), {}
    for asset in grid.assets:
        key = names.asset(asset)
        partitions = [partition_key(grid, partition) for partition in grid.partitions([asset])]
        statuses = instance.get_status_by_partition(key, partitions, names.partitions(grid.study))
        versions = recorded_versions(instance, key)
        for partition in partitions:
            colour = (status := (statuses or {}).get(partition)) and _COLOURS[status.value]
            found[asset, partition] = versions[partition] if colour == "green" else colour
    return found


def stored(lab):
    grid = lab.grid()
    return {
        (partition.asset, partition_key(grid, partition)): version_of(results)
        if is_settled(results)
        else None
        for partition, results in grid.survey().items()
    }


def provenance(instance, key):
    """The run and the time of each partition's materialization, as its page shows them."""
    oldest_first = instance.fetch_materializations(key, 1000, ascending=True).records
    return {record.partition_key: (record.run_id, record.timestamp) for record in oldest_first}


def waiting(instance, key):
    records = instance.fetch_observations(key, 1000).records
    return {r.partition_key: r.asset_observation.metadata["waiting"].text for r in records}


def hold_up(instance, key):
    """The asset's check: None, or its severity and reason."""
    check = dg.AssetCheckKey(key, PROGRESS_CHECK)
    result = instance.get_latest_asset_check_evaluation_record(check).evaluation
    return None if result.passed else (result.severity.value, result.metadata["reason"].text)


def unsynced(instance, lab):
    graph = build_definitions(lab.study()).resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    published = Names().published(lab.study())
    return [key for key in published if resolver.get_status(key).value != "FRESH"]


def unevaluated(instance, lab):
    """By the rule of Dagster's own UI."""
    checks = [dg.AssetCheckKey(Names().asset(a), PROGRESS_CHECK) for a in lab.grid().assets]
    records = map(instance.get_latest_asset_check_evaluation_record, checks)

    async def is_shown(record):
        return await record.targets_latest_materialization(LoadingContextForTest(instance))

    # Playwright keeps a loop running in this thread.
    with ThreadPoolExecutor(1) as apart:
        return [own.key for own in records if not apart.submit(asyncio.run, is_shown(own)).result()]
