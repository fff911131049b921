"""What the UI shows for a partition or a table."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dagster as dg

from emo_assets.defs.internals import DATA_VERSION_TAG
from emo_assets.defs.partitions import asset_key, partition_key
from emo_assets.records import Media, Part
from emo_assets.steps.cells import Artifact, Cell, Output, SpeechCheck, Verdict, version_of
from emo_assets.steps.grid import Grid, Slot
from emo_assets.store.database import Table
from emo_assets.study.schema import Study

Metadata = dict[str, Any]
_LARGEST_INLINE_PICTURE = 300_000
_PREVIEW_CHARACTERS = 120


def materialization(grid: Grid, slot: Slot, cells: Sequence[Cell]) -> dg.AssetMaterialization:
    statuses = Counter(cell.state.status for cell in cells)
    metadata: Metadata = {"status": ", ".join(statuses) or "nothing to do"}
    if causes := {cell.state.detail or cell.state.cause for cell in cells} - {None}:
        metadata["cause"] = "; ".join(sorted(map(str, causes)))
    match cells:
        case [Artifact() as artifact, *_]:
            metadata |= _stimulus(grid.study, artifact.content)
            metadata |= {"file": dg.MetadataValue.path(artifact.path), "source": artifact.source}
            metadata["missing glyphs"] = artifact.missing_glyphs or None
        case [Output() as output] if output.state.status != "unsupported":
            metadata |= _output(grid, output)
        case [Verdict(), *_]:
            metadata |= {f"{status} calls": count for status, count in statuses.items()}
            metadata |= dict(_verdict(cell) for cell in cells if isinstance(cell, Verdict))
        case [SpeechCheck(), *_]:
            checks = (cell for cell in cells if isinstance(cell, SpeechCheck))
            metadata |= {f"heard from {c.speaker}, {c.task}": c.heard for c in checks}
    return dg.AssetMaterialization(
        asset_key(slot.target),
        partition=partition_key(grid, slot),
        metadata={name: value for name, value in metadata.items() if value is not None},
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


def _stimulus(study: Study, content: Part | None) -> Metadata:
    if not isinstance(content, Media):
        return {"text": content}
    if content.kind == "audio":
        return {"speech": file_url(study, content.path), "seconds": content.seconds}
    data = content.path.read_bytes()
    if len(data) > _LARGEST_INLINE_PICTURE:
        return {"picture": file_url(study, content.path)}
    encoded = base64.b64encode(data).decode()
    return {"picture": dg.MetadataValue.md(f"![dialogue](data:image/png;base64,{encoded})")}


def _output(grid: Grid, output: Output) -> Metadata:
    artifact = grid.renderer.artifact(output.sample, output.task, output.variant)
    return {
        "reply": output.text,
        "spoken reply": output.audio and file_url(grid.study, output.audio.path),
        "label": output.label,
        "true category": output.sample.category,
        "cut off by the token limit": output.truncated or None,
        "heard": output.heard,
    } | _stimulus(grid.study, artifact.content)


def _verdict(verdict: Verdict) -> tuple[str, str]:
    name = f"{verdict.judge}: 1 = {verdict.first.model}, 2 = {verdict.second.model}"
    if verdict.control:
        name += f" ({verdict.control} control {verdict.expected or ''})"
    choices = ", ".join(f"{axis} {choice}" for axis, choice in verdict.choices.items())
    return name, choices or verdict.raw or verdict.state.status
