"""What the UI shows for a partition or a table."""

import base64
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dagster as dg

from emo_assets.calls.as_text import prompt_of
from emo_assets.defs.environment import SERVES_FILES_VARIABLE
from emo_assets.defs.keys import PROGRESS_CHECK, Names, partition_key
from emo_assets.defs.private.events import DATA_VERSION_TAG
from emo_assets.pipeline.exchanges import Exchange
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.render import picture
from emo_assets.pipeline.stage import Partition, Result, version_of
from emo_assets.pipeline.status import HoldUps
from emo_assets.records import Media, digest, transcript
from emo_assets.store.database import Table
from emo_assets.study.schema import Study

# What the data version of a waiting partition begins with.
WAITING = "waiting-"
_LARGEST_INLINE_PICTURE = 300_000
_PREVIEW_CHARACTERS = 120


def materialization(
    names: Names,
    grid: Grid,
    partition: Partition,
    results: Sequence[Result],
    calls: Sequence[Exchange],
) -> dg.AssetMaterialization:
    statuses = dict.fromkeys(result.state.status for result in results)
    details: dict[str, object] = {"status": ", ".join(statuses) or "nothing to do"}
    if causes := {result.state.detail or result.state.cause for result in results} - {None}:
        details["cause"] = "; ".join(sorted(map(str, causes)))
    details |= grid.stage_of(partition.asset).details(results)
    metadata: dict[str, Any] = {}
    for name, value in details.items():
        metadata |= _shown(names, grid.study, name, value)
    if calls:
        # The UI folds a JSON value away, and shows what is in it as text.
        metadata["requests and raw replies"] = dg.MetadataValue.json(list(map(_exchange, calls)))
    return dg.AssetMaterialization(
        names.asset(partition.asset),
        partition=partition_key(grid, partition),
        metadata=metadata,
        tags={DATA_VERSION_TAG: version_of(results)},
    )


def waiting(
    names: Names, grid: Grid, partition: Partition, reasons: Sequence[str]
) -> dg.AssetObservation:
    return dg.AssetObservation(
        names.asset(partition.asset),
        description="Waiting",
        partition=partition_key(grid, partition),
        metadata={"waiting": " ".join(reasons)},
        tags={DATA_VERSION_TAG: waiting_version(reasons)},
    )


def waiting_version(reasons: Sequence[str]) -> str:
    return WAITING + digest(list(reasons))


def progress_check(
    key: dg.AssetKey, hold_ups: HoldUps, results: Sequence[Result]
) -> dg.AssetCheckResult:
    reasons = " ".join(hold_ups.own(results))
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=PROGRESS_CHECK,
        passed=not reasons,
        severity=dg.AssetCheckSeverity("ERROR" if hold_ups.needs_a_person(results) else "WARN"),
        metadata={"reason": reasons} if reasons else {},
    )


def pool_metadata(grid: Grid) -> dict[str, Any]:
    rows = [(s.id, s.category, transcript(s.turns)) for s in grid.dialogues.values()]
    first = Table(["id", "category", "dialogue"], rows[:12])
    return {"dagster/row_count": len(rows), "preview": preview(first)}


def pool_version(grid: Grid) -> str:
    return digest(repr(grid.dialogues))


def file_metadata(names: Names, study: Study, name: str, path: Path) -> dict[str, Any]:
    """The UI cannot play or open a local file, so `emo ui` serves them beside it."""
    shown: dict[str, Any] = {name: dg.MetadataValue.path(path)}
    if not names.is_guest and os.environ.get(SERVES_FILES_VARIABLE):
        relative = quote(path.relative_to(study.data_path).as_posix())
        url = f"http://127.0.0.1:{study.files_port}/{relative}"
        shown[f"{name}: open, under emo ui"] = dg.MetadataValue.url(url)
    return shown


def preview(table: Table) -> dg.TableMetadataValue:
    """A table value, since Markdown would let a model's reply format the page."""

    def plain(name: str, value: Any) -> Any:
        is_simple = value is None or isinstance(value, bool | int | float)
        # The end of a finding's sentence may say why it is not to be relied on.
        is_whole = is_simple or (name == "sentence" and isinstance(value, str))
        return value if is_whole else str(value)[:_PREVIEW_CHARACTERS]

    return dg.MetadataValue.table(
        [
            dg.TableRecord({name: plain(name, v) for name, v in row.items()})
            for row in table.dicts()
        ],
        dg.TableSchema([dg.TableColumn(name) for name in table.columns]),
    )


def _exchange(exchange: Exchange) -> dict[str, object]:
    return {
        "to": exchange.call.entry,
        "call_key": exchange.answer.call_key if exchange.answer else exchange.call.key,
        "prompt": prompt_of(exchange.call).splitlines(),
        "raw_reply": exchange.raw_reply,
    }


@lru_cache(maxsize=16)
def _inline(stored: Path) -> str:
    """Dagster keeps each event twice, and each model's events show the picture again."""
    return base64.b64encode(picture.preview(stored.read_bytes())).decode()


def _shown(names: Names, study: Study, name: str, value: object) -> dict[str, Any]:
    if isinstance(value, Path):
        return {name: dg.MetadataValue.path(value)}
    if not isinstance(value, Media):
        return {} if value is None else {name: value}
    if value.kind == "audio" or value.path.stat().st_size > _LARGEST_INLINE_PICTURE:
        return file_metadata(names, study, name, value.path)
    encoded = _inline(value.path)
    return {name: dg.MetadataValue.md(f"![dialogue](data:image/png;base64,{encoded})")}
