"""What the UI shows for a partition or a table."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dagster as dg

from emo_assets.dagster_private.events import DATA_VERSION_TAG
from emo_assets.db.results import Table
from emo_assets.records import Media
from emo_assets.run.grid import Grid
from emo_assets.runtime.keys import asset_key, partition_key
from emo_assets.stages.stage import Cell, Slot, version_of
from emo_assets.study.schema import Study

_LARGEST_INLINE_PICTURE = 300_000
_PREVIEW_CHARACTERS = 120


def materialization(grid: Grid, slot: Slot, cells: Sequence[Cell]) -> dg.AssetMaterialization:
    statuses = dict.fromkeys(cell.state.status for cell in cells)
    details: dict[str, object] = {"status": ", ".join(statuses) or "nothing to do"}
    if causes := {cell.state.detail or cell.state.cause for cell in cells} - {None}:
        details["cause"] = "; ".join(sorted(map(str, causes)))
    details |= grid.stage_of(slot.target).details(cells)
    return dg.AssetMaterialization(
        asset_key(slot.target),
        partition=partition_key(grid, slot),
        metadata={name: _shown(grid.study, v) for name, v in details.items() if v is not None},
        tags={DATA_VERSION_TAG: version_of(cells)},
    )


def file_url(study: Study, path: Path) -> dg.UrlMetadataValue:
    """The UI cannot play or open a local file, so `emo ui` serves them beside it."""
    relative = quote(path.relative_to(study.data_path).as_posix())
    return dg.MetadataValue.url(f"http://127.0.0.1:{study.files_port}/{relative}")


def preview(table: Table) -> dg.TableMetadataValue:
    """A table value, since Markdown would let a model's reply format the page."""

    def plain(value: Any) -> Any:
        is_simple = value is None or isinstance(value, bool | int | float)
        return value if is_simple else str(value)[:_PREVIEW_CHARACTERS]

    return dg.MetadataValue.table(
        [dg.TableRecord({name: plain(v) for name, v in row.items()}) for row in table.dicts()],
        dg.TableSchema([dg.TableColumn(name) for name in table.columns]),
    )


def _shown(study: Study, value: object) -> Any:
    if isinstance(value, Path):
        return dg.MetadataValue.path(value)
    if not isinstance(value, Media):
        return value
    if value.kind == "audio" or value.path.stat().st_size > _LARGEST_INLINE_PICTURE:
        return file_url(study, value.path)
    encoded = base64.b64encode(value.path.read_bytes()).decode()
    return dg.MetadataValue.md(f"![dialogue](data:image/png;base64,{encoded})")
