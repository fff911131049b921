"""Makes Dagster's records equal the store. Steps only add to them; all else is done here."""

from collections.abc import Collection, Sequence
from functools import cached_property

import dagster as dg

from emo_assets.defs import events
from emo_assets.defs.keys import PROGRESS_CHECK, Names, partition_key
from emo_assets.defs.liveness import live_runs
from emo_assets.defs.outcome import WAITING_TAG
from emo_assets.defs.private.events import (
    DATA_VERSION_TAG,
    is_check_shown,
    latest_check,
    observe_in,
)
from emo_assets.defs.private.history import Event, partition_history, refile
from emo_assets.pipeline.exchanges import Witness
from emo_assets.pipeline.grid import Grid, Survey
from emo_assets.pipeline.stage import POOL, Asset, Partition, Result, is_settled, version_of
from emo_assets.pipeline.status import HoldUps
from emo_assets.store.database import built_from
from emo_assets.tables.fingerprint import fingerprint

_RECENT_RUNS = 50

News = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation


class Reconciliation:
    """One pass, over the study as it is now."""

    def __init__(self, instance: dg.DagsterInstance, names: Names, grid: Grid) -> None:
        self._instance, self._names, self.grid = instance, names, grid
        self._history = self._read_history()
        self.survey: Survey = {
            partition: self._results(partition) for partition in grid.partitions()
        }

    def _read_history(self) -> dict[Asset, dict[str, list[Event]]]:
        return {
            t: partition_history(self._instance, self._names.asset(t)) for t in self.grid.assets
        }

    @cached_property
    def _witness(self) -> Witness:
        return Witness.afresh(self.grid)

    def behind(self, wanted: Collection[Partition]) -> list[Asset]:
        """The assets that have work left, or results that no event has ever recorded."""
        lagging = {
            partition.asset
            for partition, results in self.survey.items()
            if partition in wanted
            and not (
                is_settled(results)
                and _latest(self._events(partition), "made", version_of(results))
            )
        }
        return [asset for asset in self.grid.assets if asset in lagging]

    @cached_property
    def version(self) -> str:
        return fingerprint(self.grid, self.survey)

    def is_published(self) -> bool:
        """Whether the tables and the report are current, and the UI says so."""
        data_path, version = self.grid.study.data_path, self.version
        keys = self._names.published(self.grid.study)
        entries = [record.asset_entry for record in self._instance.get_asset_records(keys)]
        made = [e.last_materialization_record for e in entries if e.last_materialization_record]
        return (
            len(made) == len(keys)
            # A later run that made nothing was killed or failed, and shows as red.
            and all(
                _version(e.last_materialization) == version
                and e.last_materialization
                and e.last_run_id == e.last_materialization.run_id
                for e in entries
            )
            and self._last_change() < min(record.storage_id for record in made)
            and built_from(data_path) == version
            and (data_path / "report" / "index.html").exists()
        )

    def _last_change(self) -> int:
        """A table that is older than this event may show as unsynced."""
        latest = 0
        for asset in [POOL, *self.grid.assets]:
            records = self._instance.fetch_materializations(self._names.asset(asset), 1).records
            latest = max([latest, *(record.storage_id for record in records)])
        return latest

    def apply(self, before_a_run: bool = False) -> bool:
        """Does nothing, and returns False, while a run is at work: its news is newer than ours.

        Before a run, results that were never recorded are left for that run to record.
        """
        with self.grid.store.lock("reconcile"):
            if live_runs(self._instance, self._names, self.grid.study):
                return False
            # Another sensor may have made its pass meanwhile.
            self._history = self._read_history()
            hold_ups = HoldUps(self.grid)
            failed = self._failed_runs()
            waiting_runs = [
                r for r in self._instance.get_runs(limit=_RECENT_RUNS) if _has_waited(r)
            ]
            for asset in self.grid.assets:
                news = self._refile(asset, hold_ups, failed, bool(waiting_runs))
                for event in [] if before_a_run else news:
                    if waiting_runs and isinstance(event, dg.AssetObservation):
                        observe_in(self._instance, waiting_runs[0], event)
                    else:
                        self._instance.report_runless_asset_event(event)
                for event in [] if before_a_run else self._check(asset, hold_ups):
                    self._instance.report_runless_asset_event(event)
            if not before_a_run:
                self._pool()
            return True

    def _events(self, partition: Partition) -> Sequence[Event]:
        return self._history[partition.asset].get(partition_key(self.grid, partition), ())

    def _results(self, partition: Partition) -> Sequence[Result]:
        """A file that was made before is made again, so that undoing an edit needs no run."""
        was_made = any(event.kind == "made" for event in self._events(partition))
        return self.grid.results(partition, write=was_made)

    def _failed_runs(self) -> set[str]:
        tried = {
            event.run_id
            for history in self._history.values()
            for found in history.values()
            for event in found
            if event.kind == "tried" and event.is_shown
        }
        failed = (
            dg.RunsFilter(list(tried), statuses=[dg.DagsterRunStatus.FAILURE]) if tried else None
        )
        return {run.run_id for run in self._instance.get_runs(failed)} if failed else set()

    def _refile(
        self, asset: Asset, hold_ups: HoldUps, failed: set[str], has_waiting_run: bool
    ) -> list[News]:
        """Shows the events that hold and hides the rest. Returns those that are still lacking."""
        show: list[int] = []
        hide: list[int] = []
        news: list[News] = []
        for partition in self.grid.partitions([asset]):
            results, found = self.survey[partition], self._events(partition)
            reasons = hold_ups.of(partition, self.survey)
            made = _latest(found, "made", version_of(results)) if is_settled(results) else None
            told = _latest(found, "observed", events.waiting_version(reasons))
            # Only one that belongs to a run is listed on the partition's page.
            told = None if told and not told.run_id and has_waiting_run else told
            show += [event.id for event in (made, told) if event and not event.is_shown]
            hide += [e.id for e in found if e.is_shown and _misleads(e, made, told, failed)]
            if is_settled(results) and not made:
                _, calls = self._witness.look(partition)
                news.append(
                    events.materialization(self._names, self.grid, partition, results, calls)
                )
            elif reasons and not told:
                news.append(events.waiting(self._names, self.grid, partition, reasons))
        refile(self._instance, self._names.asset(asset), show, hide)
        return news

    def _check(self, asset: Asset, hold_ups: HoldUps) -> list[News]:
        key = self._names.asset(asset)
        results = [
            result
            for partition in self.grid.partitions([asset])
            for result in self.survey[partition]
        ]
        now = events.progress_check(key, hold_ups, results)
        last = latest_check(self._instance, check := dg.AssetCheckKey(key, PROGRESS_CHECK))
        is_untouched = not last and not self._history[asset] and now.passed
        is_same = last and last.metadata == now.metadata and is_check_shown(self._instance, check)
        if is_untouched or is_same:
            return []
        about = key, PROGRESS_CHECK, bool(now.passed), now.metadata
        return [dg.AssetCheckEvaluation(*about, severity=now.severity)]

    def _pool(self) -> None:
        key = self._names.asset(POOL)
        last = self._instance.get_latest_materialization_event(key)
        if last and self.grid.dialogues and _version(last) != events.pool_version(self.grid):
            tags = {DATA_VERSION_TAG: events.pool_version(self.grid)}
            event = dg.AssetMaterialization(
                key, metadata=events.pool_metadata(self.grid), tags=tags
            )
            self._instance.report_runless_asset_event(event)


def _has_waited(run: dg.DagsterRun) -> bool:
    return run.tags.get(WAITING_TAG) == run.run_id


def _latest(found: Sequence[Event], kind: str, version: str) -> Event | None:
    return next((e for e in reversed(found) if (e.kind, e.version) == (kind, version)), None)


def _misleads(event: Event, made: Event | None, told: Event | None, failed: set[str]) -> bool:
    """`made` and `told` are the partition's true events. What came before `made` is its history."""
    if event.kind == "observed":
        return event != told and (event.version or "").startswith(events.WAITING)
    is_later = made is None or event.id > made.id
    return is_later and (event.kind == "made" or event.run_id in failed)


def _version(event: dg.EventLogEntry | None) -> str | None:
    made = event and event.asset_materialization
    return (made.tags or {}).get(DATA_VERSION_TAG) if made else None
