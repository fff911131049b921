"""The study's cells as the raw tables that the SQL starts from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from emo_assets.records import HUMAN, Media, transcript
from emo_assets.steps.budget import account_of
from emo_assets.steps.cells import Artifact, Cell, Output, Side, SpeechCheck, State, Verdict
from emo_assets.steps.grid import Grid
from emo_assets.steps.judge import COMMON_VOICE
from emo_assets.steps.pools import holds_own_label
from emo_assets.steps.votes import vote_verdicts
from emo_assets.study.engines import Metered, Prices
from emo_assets.study.schema import PEOPLE
from emo_assets.study.variants import VARIANTS

Row = Mapping[str, Any]


def _state(state: State) -> dict[str, Any]:
    return {"status": state.status, "cause": state.cause, "detail": state.detail}


def _samples(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for sample in grid.samples.values():
        yield {
            "sample_id": sample.id,
            "category": sample.category,
            "situation": sample.situation,
            "dialogue": transcript(sample.turns_for("respond")),
            "reply": sample.reply,
            "n_turns": len(sample.turns),
            "holds_own_label": holds_own_label(sample),
        }


def _artifacts(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for cell in (cell for cell in cells if isinstance(cell, Artifact)):
        yield _state(cell.state) | {
            "sample_id": cell.sample.id,
            "task": cell.task,
            "variant": cell.variant,
            "modality": VARIANTS[cell.variant].modality,
            "source": cell.source,
            "path": cell.path,
            "text": cell.content if isinstance(cell.content, str) else None,
            "audio_seconds": cell.content.seconds if isinstance(cell.content, Media) else None,
            "missing_glyphs": cell.missing_glyphs or None,
        }


def _models(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    if grid.samples:
        about = {"description": "the dataset's own reply", "outputs": ["text"], "is_cascade": False}
        yield {"model": HUMAN, "inputs": []} | about
    for name, model in grid.study.active_models.items():
        facts = ("description", "inputs", "outputs", "is_cascade")
        yield {"model": name} | {fact: getattr(model, fact) for fact in facts}


def _judges(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for name, judge in grid.study.active_judges.items():
        row = {"judge": name, "description": judge.description, "via_transcript": bool(judge.ears)}
        yield row
        if judge.common_voice:
            voiced = f"{judge.description}, both texts spoken by {grid.study.tts.description}"
            yield row | {"judge": name + COMMON_VOICE, "description": voiced}
    for name in PEOPLE.values() if grid.store.votes else []:
        yield {"judge": name, "description": "votes from emo listen", "via_transcript": False}


def _axis_controls(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for name, judge in grid.study.active_judges.items():
        for axis_name, axis in grid.study.axes(judge).items():
            for control in axis.detects:
                if control != "degraded" or judge.modality == "audio":
                    yield {"judge": name, "axis": axis_name, "control": control}


def _outputs(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for cell in (cell for cell in (*cells, *grid.human_outputs()) if isinstance(cell, Output)):
        yield _state(cell.state) | {
            "model": cell.model,
            "task": cell.task,
            "sample_id": cell.sample.id,
            "variant": cell.variant,
            "text": cell.text,
            "label": cell.label,
            "audio_path": cell.audio and cell.audio.path,
            "audio_seconds": cell.audio and cell.audio.seconds,
            "is_truncated": cell.truncated,
            "heard": cell.heard,
        }


def _side(position: str, side: Side) -> dict[str, Any]:
    length = side.audio.seconds if side.audio else len(side.text) if side.text else None
    return {
        f"{position}_model": side.model,
        f"{position}_length": length,
        f"{position}_audio_path": side.audio and side.audio.path,
    }


def _verdicts(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for cell in (cell for cell in (*cells, *vote_verdicts(grid)) if isinstance(cell, Verdict)):
        call = _side("first", cell.first) | _side("second", cell.second)
        call |= {
            "judge": cell.judge,
            "modality": cell.modality,
            "sample_id": cell.sample.id,
            "variant": cell.variant,
            "category": cell.sample.category,
            "rater": cell.rater,
            "control": cell.control,
            "expected": cell.expected,
            "source": "people" if cell.rater else "study",
        }
        answer = _state(cell.state) | {"reason": cell.reason, "raw_reply": cell.raw}
        for axis in cell.axes:
            yield call | answer | {"axis": axis, "verdict": cell.choices.get(axis)}
        for axis in cell.unanswerable_axes:
            yield call | {"axis": axis, "status": "unsupported"}


def _speech_checks(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    for cell in (cell for cell in cells if isinstance(cell, SpeechCheck)):
        yield cell.measures | {
            "model": cell.speaker,
            "task": cell.task,
            "sample_id": cell.sample.id,
            "variant": cell.variant,
            "status": cell.state.status,
            "audio_path": cell.audio and cell.audio.path,
            "heard": cell.heard,
        }


def _calls(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    metered = ((place, e) for place, e in grid.study.engines() if isinstance(e, Metered))
    current = {(place, account_of(engine)): engine.prices for place, engine in metered}
    for record in list(grid.store.answers.values()):
        usage = grid.answers.decoded(record).usage
        prices = current.get((record["owner"], record["account"]))
        if prices is None and record["prices"] is not None:
            prices = Prices(**record["prices"])
        about = {"owner": record["owner"], "model": record["account"], "task": record["task"]}
        yield about | vars(usage) | {"usd": prices and prices.of(usage)}


def _settings(grid: Grid, cells: Sequence[Cell]) -> Iterator[Row]:
    yield {"audio_situation": grid.study.audio_situation}


class RawTable(NamedTuple):
    # The stages of the asset graph that its rows come from.
    stages: tuple[str, ...]
    columns: str
    rows: Callable[[Grid, Sequence[Cell]], Iterator[Row]]


_STATE = "status cause detail"
_VERDICT = (
    "judge modality sample_id variant category axis rater first_model second_model verdict "
    "p_first:DOUBLE first_length:DOUBLE second_length:DOUBLE"
)
IMPORTED_VERDICTS = "raw.imported_verdicts"

RAW_TABLES = {
    "raw.samples": RawTable(
        ("sample_pool",),
        "sample_id category situation dialogue reply n_turns:BIGINT holds_own_label:BOOLEAN",
        _samples,
    ),
    "raw.artifacts": RawTable(
        ("artifacts",),
        f"sample_id task variant modality {_STATE} source path text audio_seconds:DOUBLE "
        "missing_glyphs",
        _artifacts,
    ),
    "raw.models": RawTable(
        (), "model description inputs:VARCHAR[] outputs:VARCHAR[] is_cascade:BOOLEAN", _models
    ),
    "raw.judges": RawTable((), "judge description via_transcript:BOOLEAN", _judges),
    "raw.axis_controls": RawTable((), "judge axis control", _axis_controls),
    "raw.outputs": RawTable(
        ("outputs",),
        f"model task sample_id variant {_STATE} text label audio_path audio_seconds:DOUBLE "
        "is_truncated:BOOLEAN heard",
        _outputs,
    ),
    "raw.verdicts": RawTable(
        ("verdicts",),
        f"{_VERDICT} {_STATE} reason raw_reply first_audio_path second_audio_path control "
        "expected source",
        _verdicts,
    ),
    # Its rows are already on disk, in the store.
    IMPORTED_VERDICTS: RawTable((), _VERDICT, lambda grid, cells: iter(())),
    "raw.speech_checks": RawTable(
        ("speech_checks",),
        "model task sample_id variant status audio_path heard character_error_rate:DOUBLE "
        "is_mostly_silent:BOOLEAN is_clipped:BOOLEAN stops_early:BOOLEAN",
        _speech_checks,
    ),
    "raw.calls": RawTable(
        ("outputs", "verdicts"),
        "owner model task text_in:BIGINT text_out:BIGINT audio_in:BIGINT audio_out:BIGINT "
        "usd:DOUBLE",
        _calls,
    ),
    "raw.settings": RawTable((), "audio_situation:BOOLEAN", _settings),
}
