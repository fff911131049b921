"""Rebuilds the tables and the report from whatever the store holds."""

from pathlib import Path

from emo_assets.db.build import Function, Source, build
from emo_assets.db.lineage import columns
from emo_assets.db.results import built_from
from emo_assets.garbage import frozen_heap
from emo_assets.imports.sources import imported_verdict_files
from emo_assets.run.grid import Grid
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study
from emo_assets.warehouse.fingerprint import fingerprint
from emo_assets.warehouse.graph import table_graph
from emo_assets.warehouse.raw import IMPORTED_VERDICTS, RAW_TABLES, REQUESTS


def publish_tables(study: Study) -> None:
    # The store is read under the lock, so an older view can never replace a newer one.
    with named_lock(study.data_path, "tables"):
        grid = Grid(study)
        survey = grid.survey()
        version = fingerprint(grid, survey)
        if built_from(study.data_path) == version:
            return
        on_disk = {IMPORTED_VERDICTS: imported_verdict_files(grid.store)}
        on_disk[REQUESTS] = grid.store.request_logs()
        sources = {
            name: Source(
                columns(raw.columns),
                raw.rows(grid, survey),
                on_disk.get(name, ()),
                name == REQUESTS,
            )
            for name, raw in RAW_TABLES.items()
        }
        with frozen_heap():
            build(study.data_path, table_graph(), sources, _functions(), version)


def publish_report(study: Study) -> Path:
    from emo_assets.report.site import write_report

    with named_lock(study.data_path, "report"):
        return write_report(study)


def _functions() -> dict[str, Function]:
    from emo_assets.stats import intervals

    return {
        "interval_low": Function(intervals.interval_low, "DOUBLE"),
        "interval_high": Function(intervals.interval_high, "DOUBLE"),
        "more_dialogues": Function(intervals.more_dialogues, "BIGINT"),
    }
