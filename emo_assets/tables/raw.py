"""The raw tables that the SQL starts from: each stage's rows, and those of the study itself."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from emo_assets.people.tallies import (
    label_votes,
    labellers_name,
    people_outputs,
    vote_scores,
    vote_verdicts,
)
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.grid import Grid, Survey, results_of
from emo_assets.pipeline.judge.controls import detected_by
from emo_assets.pipeline.judge.raters import excluded_raters, pseudonyms
from emo_assets.pipeline.judge.scores import Scores
from emo_assets.pipeline.judge.verdicts import VERDICT_COLUMNS, Verdicts
from emo_assets.pipeline.stage import POOL, STATE_COLUMNS, Row, Stage
from emo_assets.pipeline.stages import STAGES
from emo_assets.pipeline.status import calls_left, unanswered_entries
from emo_assets.pipeline.tally import Tally
from emo_assets.pool.dialogues import attribute_names, holds_own_label, prompt_forms
from emo_assets.pool.layout import our_name
from emo_assets.pool.rows import column_name
from emo_assets.pool.tone_sets import NEUTRAL
from emo_assets.records import COMMON_VOICE, HUMAN, transcript
from emo_assets.store.imports import imported_score_files, imported_verdict_files
from emo_assets.study.entries import PEOPLE, SCORING_PEOPLE
from emo_assets.study.schema import Study
from emo_assets.tables.build import Source
from emo_assets.tables.calls import CALL_COLUMNS, call_rows, lost_call_rows, served_model_rows
from emo_assets.tables.lineage import columns

_RATERS = (*PEOPLE.values(), *SCORING_PEOPLE.values())


def _stage_rows(stage: type[Stage], grid: Grid, survey: Survey) -> Iterator[Row]:
    return grid.stage(stage).rows(results_of(stage, survey))


def _dialogues(grid: Grid, survey: Survey) -> Iterator[Row]:
    for dialogue in grid.dialogues.values():
        yield {
            "sample_id": dialogue.id,
            "category": dialogue.category,
            "situation": dialogue.situation,
            "dialogue": transcript(dialogue.turns_for("respond") or dialogue.turns),
            "reply": dialogue.reply or None,
            "n_turns": len(dialogue.turns),
            "holds_own_label": holds_own_label(dialogue),
            "gold_labels": dialogue.gold_labels,
            "recording_file": dialogue.recording_file,
        }


def _clusters(grid: Grid, survey: Survey) -> Iterator[Row]:
    return ({"sample_id": name, "cluster": cluster} for name, cluster in grid.clusters.items())


def _variants(grid: Grid, survey: Survey) -> Iterator[Row]:
    """Imported verdicts come without their dialogues, which are taken to have had situations."""
    has_situations = not grid.dialogues or any(
        dialogue.situation for dialogue in grid.dialogues.values()
    )
    for name, variant in grid.study.known_variants.items():
        tells = has_situations and grid.study.tells_situation(name)
        row: Row = {"variant": name, "modality": variant.modality, "tells_situation": tells}
        row |= {
            "is_emotional": variant.emotional,
            "language": grid.study.in_language_of(name).wording.code,
        }
        row |= {"baseline": variant.baseline, "contrast": variant.contrast}
        row |= {"family": variant.family, "tone": variant.tone}
        row |= {"is_toned": grid.study.is_toned(name)}
        row |= {"is_hearing_only": name in grid.study.hearing_only}
        yield row | {"tone_changes": _tone_changes(grid.study, name)}


def _tone_changes(study: Study, name: str) -> str | None:
    """Of the voice that first spoke it."""
    variant = study.variant(name)
    if variant.speaking:
        return study.voice_of(name)[1].TONE_CHANGES
    return _tone_changes(study, variant.source) if variant.source in study.known_variants else None


def _toned_clips(grid: Grid, survey: Survey) -> Iterator[Row]:
    sets = grid.tone_sets
    for variant in filter(grid.study.is_toned, grid.study.variants):
        for dialogue in grid.dialogues.values():
            if tone_set := sets.set_of(dialogue, variant):
                labels = sets.labels_of_words(dialogue, variant)
                yield {
                    "sample_id": dialogue.id,
                    "variant": variant,
                    "set_id": tone_set.id,
                    "tone": sets.tone_of(dialogue, variant),
                    "tones": list(tone_set.clips),
                    "words_labels": labels,
                    "has_neutral_words": any(label.casefold() in NEUTRAL for label in labels),
                    "words": transcript(dialogue.turns),
                }


def _model_ids(grid: Grid, survey: Survey) -> Iterator[Row]:
    study = grid.study
    for role, entries in (("model", study.active_models), ("judge", study.active_judges)):
        for name, entry in entries.items():
            if entry.engine.MAKES_CALLS:
                yield {"role": role, "name": name, "model_id": entry.engine.model_id}


def _pool_columns(grid: Grid) -> dict[str, str]:
    """Each further column of the pool, and its name in `samples`."""
    taken = columns(_SAMPLE_COLUMNS)
    names = attribute_names(grid.dialogues.values())
    return {name: f"pool_{name}" if name in taken else name for name in names}


def _sample_attributes(grid: Grid, survey: Survey) -> Iterator[Row]:
    names = _pool_columns(grid)
    for dialogue in grid.dialogues.values():
        own = {names[name]: value for name, value in dialogue.attributes if value}
        yield own | {"sample_id": dialogue.id}


def _sample_groups(grid: Grid, survey: Survey) -> Iterator[Row]:
    for dialogue in grid.dialogues.values():
        for name in map(column_name, grid.study.group_by):
            value = dialogue.column(our_name(grid.study, name)) or "(empty)"
            yield {"sample_id": dialogue.id, "attribute": name, "value": value}


def _models(grid: Grid, survey: Survey) -> Iterator[Row]:
    if grid.dialogues:
        is_recorded = any(dialogue.reply_turn.audio for dialogue in grid.dialogues.values())
        outputs = ["text", "audio"] if is_recorded and grid.study.uses_recordings else ["text"]
        about = {"description": "the dataset's own reply", "inputs": [], "outputs": outputs}
        kinds = dict.fromkeys(("is_cascade", "is_baseline", "is_fitted", "via_transcript"), False)
        kinds["is_people"] = False
        yield {"model": HUMAN} | kinds | about
        if modalities := sorted({row["modality"] for row in label_votes(grid)}):
            about = {"description": "raters", "inputs": modalities, "outputs": ["text"]}
            yield {"model": labellers_name(grid.study)} | kinds | about | {"is_people": True}
    for name, model in grid.study.active_models.items():
        facts = ("description", "inputs", "outputs", "is_cascade", "is_baseline")
        kinds = {"is_fitted": model.engine.IS_FITTED, "via_transcript": bool(model.ears)}
        kinds["is_people"] = False
        yield {"model": name} | kinds | {fact: getattr(model, fact) for fact in facts}


def _judges(grid: Grid, survey: Survey) -> Iterator[Row]:
    for name, judge in grid.study.active_judges.items():
        row = {"judge": name, "description": judge.description, "via_transcript": bool(judge.ears)}
        row |= {"is_baseline": judge.is_baseline, "anchor": judge.anchor}
        yield row
        if judge.common_voice:
            voiced = f"{judge.description}, both texts spoken by {grid.study.tts.description}"
            yield row | {"judge": name + COMMON_VOICE, "description": voiced}
    for name in _RATERS if grid.store.votes else []:
        yield {"judge": name, "description": "votes from emo listen", "via_transcript": False}


def _axis_controls(grid: Grid, survey: Survey) -> Iterator[Row]:
    for name, judge in grid.study.active_judges.items():
        for axis_name, axis in grid.study.axes(judge).items():
            for control in detected_by(axis, judge):
                yield {"judge": name, "axis": axis_name, "control": control}
    for name in _RATERS:
        for axis_name, axis in grid.study.rubric_axes().items():
            yield from ({"judge": name, "axis": axis_name, "control": c} for c in axis.detects)


def _votes(grid: Grid, survey: Survey) -> Iterator[Row]:
    return grid.stage(Verdicts).rows(list(vote_verdicts(grid)))


def _unanswered(grid: Grid, survey: Survey) -> Iterator[Row]:
    return (entry._asdict() for entry in unanswered_entries(grid))


def _settings(grid: Grid, survey: Survey) -> Iterator[Row]:
    has_utterances = any(dialogue.utterance_of for dialogue in grid.dialogues.values())
    yield {
        "audio_situation": grid.study.audio_situation,
        "pin_ratings_to": grid.study.pin_ratings_to,
        "match_loudness": grid.study.match_loudness,
        "data_dir": grid.study.data_path,
        "n_categories": len(grid.categories),
        "n_dialogues": len(grid.dialogues),
        "clustered_by": grid.study.cluster_by or ("conversation" if has_utterances else None),
        "prompt_forms": prompt_forms(grid.study, grid.dialogues.values()),
        "n_calls_left": calls_left(grid, Tally.of(survey)).total(),
    }


def _excluded_raters(grid: Grid, survey: Survey) -> Iterator[Row]:
    return iter([{"rater": name} for name in excluded_raters(grid.store, grid.study)])


def _pseudonyms(grid: Grid, survey: Survey) -> Iterator[Row]:
    return ({"rater": name, "alias": alias} for name, alias in pseudonyms(grid.store).items())


class RawTable(NamedTuple):
    # The stages of the asset graph that its rows come from.
    stages: tuple[str, ...]
    columns: str
    rows: Callable[[Grid, Survey], Iterator[Row]]


_SAMPLE_COLUMNS = (
    "sample_id TEXT, category TEXT, situation TEXT, dialogue TEXT, reply TEXT, n_turns BIGINT, "
    "holds_own_label BOOLEAN, gold_labels VARCHAR[], recording_file TEXT"
)
_ATTRIBUTES = "raw.sample_attributes"
IMPORTED_VERDICTS = "raw.imported_verdicts"
IMPORTED_SCORES = "raw.imported_scores"
REQUESTS = "raw.requests"

RAW_TABLES = {
    "raw.samples": RawTable(
        (POOL.stage,),
        _SAMPLE_COLUMNS,
        _dialogues,
    ),
    # It also has each further column of the pool.
    _ATTRIBUTES: RawTable((POOL.stage,), "sample_id TEXT", _sample_attributes),
    "raw.clusters": RawTable((POOL.stage,), "sample_id TEXT, cluster TEXT", _clusters),
    "raw.variants": RawTable(
        (),
        "variant TEXT, modality TEXT, tells_situation BOOLEAN, is_emotional BOOLEAN, "
        "baseline TEXT, contrast TEXT, language TEXT, family TEXT, tone TEXT, "
        "is_toned BOOLEAN, is_hearing_only BOOLEAN, tone_changes TEXT",
        _variants,
    ),
    "raw.toned_clips": RawTable(
        (POOL.stage,),
        "sample_id TEXT, variant TEXT, set_id TEXT, tone TEXT, tones TEXT[], words_labels TEXT[], "
        "has_neutral_words BOOLEAN, words TEXT",
        _toned_clips,
    ),
    "raw.model_ids": RawTable((), "role TEXT, name TEXT, model_id TEXT", _model_ids),
    "raw.sample_groups": RawTable(
        (POOL.stage,), "sample_id TEXT, attribute TEXT, value TEXT", _sample_groups
    ),
    "raw.models": RawTable(
        (),
        "model TEXT, description TEXT, inputs VARCHAR[], outputs VARCHAR[], is_cascade BOOLEAN, "
        "is_baseline BOOLEAN, is_fitted BOOLEAN, via_transcript BOOLEAN, is_people BOOLEAN",
        _models,
    ),
    "raw.judges": RawTable(
        (),
        "judge TEXT, description TEXT, via_transcript BOOLEAN, is_baseline BOOLEAN, anchor TEXT",
        _judges,
    ),
    "raw.axis_controls": RawTable((), "judge TEXT, axis TEXT, control TEXT", _axis_controls),
    **{
        f"raw.{name}": RawTable(
            (name, *stage.also_reads), stage.columns, partial(_stage_rows, stage)
        )
        for name, stage in STAGES.items()
    },
    "raw.votes": RawTable((), Verdicts.columns, _votes),
    "raw.score_votes": RawTable(
        (), Scores.columns, lambda grid, _: grid.stage(Scores).rows(list(vote_scores(grid)))
    ),
    "raw.label_votes": RawTable(
        (), "modality TEXT, rater TEXT, answer TEXT, is_passed BOOLEAN", lambda g, _: label_votes(g)
    ),
    "raw.people_outputs": RawTable((), Outputs.columns, lambda grid, _: people_outputs(grid)),
    # The rows of these two are already on disk, in the store.
    IMPORTED_SCORES: RawTable(
        (),
        "judge TEXT, modality TEXT, model TEXT, sample_id TEXT, variant TEXT, axis TEXT, "
        "rater TEXT, score DOUBLE, length DOUBLE, repeat BIGINT",
        lambda grid, survey: iter(()),
    ),
    IMPORTED_VERDICTS: RawTable(
        (),
        f"{VERDICT_COLUMNS}, {STATE_COLUMNS}, reason TEXT, raw_reply TEXT, control TEXT, "
        "expected TEXT, axis_detects TEXT, via_transcript BOOLEAN, repeat BIGINT, call_key TEXT, "
        "look_alpha DOUBLE",
        lambda grid, survey: iter(()),
    ),
    "raw.calls": RawTable(tuple(STAGES), CALL_COLUMNS, call_rows),
    "raw.lost_calls": RawTable(
        tuple(STAGES), "key TEXT, owner TEXT, model TEXT, task TEXT, usd DOUBLE", lost_call_rows
    ),
    "raw.served_models": RawTable(
        tuple(STAGES), "entry TEXT, model TEXT, served_model TEXT", served_model_rows
    ),
    # Its rows are on disk too.
    REQUESTS: RawTable((), "key TEXT, prompt TEXT, clip TEXT", lambda grid, survey: iter(())),
    "raw.unanswered": RawTable(
        (Outputs.name, Verdicts.name), "entry TEXT, cause TEXT, detail TEXT", _unanswered
    ),
    "raw.settings": RawTable(
        (),
        "audio_situation BOOLEAN, data_dir TEXT, n_categories BIGINT, n_dialogues BIGINT, "
        "n_calls_left BIGINT, match_loudness BOOLEAN, clustered_by TEXT, prompt_forms TEXT[][], "
        "pin_ratings_to TEXT",
        _settings,
    ),
    "raw.excluded_raters": RawTable((), "rater TEXT", _excluded_raters),
    "raw.pseudonyms": RawTable((), "rater TEXT, alias TEXT", _pseudonyms),
}


def raw_sources(grid: Grid, survey: Survey) -> dict[str, Source]:
    on_disk = {
        IMPORTED_VERDICTS: imported_verdict_files(grid.store),
        IMPORTED_SCORES: imported_score_files(grid.store),
        REQUESTS: grid.store.request_logs(),
    }
    further = {_ATTRIBUTES: dict.fromkeys(_pool_columns(grid).values(), "VARCHAR")}
    return {
        name: Source(
            columns(raw.columns) | further.get(name, {}),
            raw.rows(grid, survey),
            on_disk.get(name, ()),
            skips_bad_lines=name == REQUESTS,
        )
        for name, raw in RAW_TABLES.items()
    }
