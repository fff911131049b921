"""The raw tables that the SQL starts from: each stage's rows, and those of the study itself."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from emo_assets.inputs.dialogues import holds_own_label
from emo_assets.records import HUMAN, transcript
from emo_assets.run.grid import Grid, Survey, cells_of
from emo_assets.run.status import unanswered_entries
from emo_assets.run.votes import vote_verdicts
from emo_assets.stages import STAGES
from emo_assets.stages.comparisons import COMMON_VOICE
from emo_assets.stages.outputs import Outputs
from emo_assets.stages.stage import POOL, STATE_COLUMNS, Row, Stage
from emo_assets.stages.verdicts import VERDICT_COLUMNS, Verdicts
from emo_assets.study.schema import PEOPLE
from emo_assets.warehouse.calls import CALL_COLUMNS, call_rows


def _stage_rows(stage: type[Stage], grid: Grid, survey: Survey) -> Iterator[Row]:
    return grid.stage(stage).rows(cells_of(stage, survey))


def _samples(grid: Grid, survey: Survey) -> Iterator[Row]:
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


def _models(grid: Grid, survey: Survey) -> Iterator[Row]:
    if grid.samples:
        about = {"description": "the dataset's own reply", "outputs": ["text"], "is_cascade": False}
        yield {"model": HUMAN, "inputs": []} | about
    for name, model in grid.study.active_models.items():
        facts = ("description", "inputs", "outputs", "is_cascade")
        yield {"model": name} | {fact: getattr(model, fact) for fact in facts}


def _judges(grid: Grid, survey: Survey) -> Iterator[Row]:
    for name, judge in grid.study.active_judges.items():
        row = {"judge": name, "description": judge.description, "via_transcript": bool(judge.ears)}
        yield row
        if judge.common_voice:
            voiced = f"{judge.description}, both texts spoken by {grid.study.tts.description}"
            yield row | {"judge": name + COMMON_VOICE, "description": voiced}
    for name in PEOPLE.values() if grid.store.votes else []:
        yield {"judge": name, "description": "votes from emo listen", "via_transcript": False}


def _axis_controls(grid: Grid, survey: Survey) -> Iterator[Row]:
    for name, judge in grid.study.active_judges.items():
        for axis_name, axis in grid.study.axes(judge).items():
            for control in axis.detects:
                if control != "degraded" or judge.modality == "audio":
                    yield {"judge": name, "axis": axis_name, "control": control}


def _votes(grid: Grid, survey: Survey) -> Iterator[Row]:
    return grid.stage(Verdicts).rows(list(vote_verdicts(grid)))


def _unanswered(grid: Grid, survey: Survey) -> Iterator[Row]:
    return (entry._asdict() for entry in unanswered_entries(grid))


def _settings(grid: Grid, survey: Survey) -> Iterator[Row]:
    yield {"audio_situation": grid.study.audio_situation, "data_dir": grid.study.data_path}


class RawTable(NamedTuple):
    # The stages of the asset graph that its rows come from.
    stages: tuple[str, ...]
    columns: str
    rows: Callable[[Grid, Survey], Iterator[Row]]


IMPORTED_VERDICTS = "raw.imported_verdicts"
REQUESTS = "raw.requests"

RAW_TABLES = {
    "raw.samples": RawTable(
        (POOL.stage,),
        "sample_id category situation dialogue reply n_turns:BIGINT holds_own_label:BOOLEAN",
        _samples,
    ),
    "raw.models": RawTable(
        (), "model description inputs:VARCHAR[] outputs:VARCHAR[] is_cascade:BOOLEAN", _models
    ),
    "raw.judges": RawTable((), "judge description via_transcript:BOOLEAN", _judges),
    "raw.axis_controls": RawTable((), "judge axis control", _axis_controls),
    **{
        f"raw.{name}": RawTable(
            (name, *stage.also_reads), stage.columns, partial(_stage_rows, stage)
        )
        for name, stage in STAGES.items()
    },
    "raw.votes": RawTable((), Verdicts.columns, _votes),
    # Its rows are already on disk, in the store.
    IMPORTED_VERDICTS: RawTable(
        (),
        f"{VERDICT_COLUMNS} {STATE_COLUMNS} reason raw_reply control expected axis_detects "
        "via_transcript:BOOLEAN repeat:BIGINT call_key",
        lambda grid, survey: iter(()),
    ),
    "raw.calls": RawTable(tuple(STAGES), CALL_COLUMNS, call_rows),
    # Its rows are on disk too.
    REQUESTS: RawTable((), "key prompt", lambda grid, survey: iter(())),
    "raw.unanswered": RawTable((Outputs.name, Verdicts.name), "entry cause detail", _unanswered),
    "raw.settings": RawTable((), "audio_situation:BOOLEAN data_dir", _settings),
}
