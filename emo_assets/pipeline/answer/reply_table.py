"""Imports written answers from a table, with a row for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emo_assets.errors import InputError, suggest
from emo_assets.names import lookalikes
from emo_assets.pipeline.answer.imported import Replies, enter_replies, refuse_name
from emo_assets.pool.formats import NoHeader, listed, read_rows
from emo_assets.pool.rows import Row, column_name
from emo_assets.records import Dialogue
from emo_assets.store.migrate import open_store
from emo_assets.study.schema import Study

COLUMNS = ("sample_id", "answer", "model", "task", "variant", "tone")


@dataclass(frozen=True)
class Choices:
    """The flags of `emo import answers`."""

    # By our name, the file's own.
    columns: Mapping[str, str]
    # For rows that name none.
    model: str | None = None
    task: str | None = None
    variant: str | None = None
    encoding: str | None = None


def import_answers(
    study: Study, dialogues: Sequence[Dialogue], file: Path, choices: Choices
) -> tuple[dict[str, int], list[str]]:
    """Check every row, then store them all. Returns how many each model has, and what to tell."""
    by_id = {dialogue.id: dialogue for dialogue in dialogues}
    by_model: dict[str, Replies] = defaultdict(dict)
    for row in _rows(file, choices):
        sample_id = row.identifier("sample_id")
        if sample_id not in by_id:
            raise row.error(f"the pool has no '{sample_id}'. Its ids are like '{dialogues[0].id}'.")
        if not (model := row.text("model") or choices.model):
            raise row.error("names no model. Add a column `model`, or pass --model NAME.")
        task = _one_of(row, "task", choices.task, list(study.tasks))
        key = task, _variant(study, row, choices.variant), by_id[sample_id]
        answer = {"text": row.text("answer")}
        if by_model[model].setdefault(key, answer) != answer:
            raise row.error(
                f"{model} already has another answer to '{sample_id}', in {task} and {key[1]}. "
                "Keep one, or give each run a model name of its own."
            )
    if not any(answer["text"] for own in by_model.values() for answer in own.values()):
        raise InputError(f"{file}: holds no answer. Add rows under the header.")
    for name, other in lookalikes(by_model):
        raise InputError(
            f"{file}: '{name}' would be counted apart from '{other}'. Spell them alike."
        )
    for model in by_model:
        refuse_name(study, model)
    store, notes = open_store(study), []
    for model, replies in by_model.items():
        notes += enter_replies(study, store, model, replies)
    return {model: len(replies) for model, replies in sorted(by_model.items())}, notes


def _rows(file: Path, choices: Choices) -> list[Row]:
    """With our names for their columns."""
    for ours in choices.columns.keys() - COLUMNS:
        raise InputError(f"--column: '{ours}' is none of our names. {suggest(ours, COLUMNS)}")
    own = {ours: column_name(choices.columns.get(ours, ours)) for ours in COLUMNS}
    fix = "Name yours with --column sample_id=NAME --column answer=NAME."
    try:
        rows = list(read_rows(file, [[own["sample_id"]], [own["answer"]]], choices.encoding))
    except NoHeader as error:
        raise InputError(f"{error} {fix}") from None
    renamed = []
    for row in rows:
        row.refuse_misspelt(own.values())
        for ours in ("sample_id", "answer", *choices.columns):
            if own[ours] not in row.fields:
                raise row.error(f"lacks `{own[ours]}`. It has {listed(row.fields)}. {fix}")
        renamed.append(replace(row, fields={ours: row.fields.get(own[ours]) for ours in COLUMNS}))
    return renamed


def _one_of(row: Row, column: str, flag: str | None, known: Sequence[str]) -> str:
    """Where the study has only one, nothing need name it."""
    if not (given := row.text(column) or flag):
        if len(known) == 1:
            return known[0]
        raise row.error(f"names no {column}. Add a column `{column}`, with {' or '.join(known)}.")
    for name in known:
        if name.casefold() == given.casefold():
            return name
    raise row.error(f"the study has no {column} '{given}'. {suggest(given, known)}")


def _variant(study: Study, row: Row, flag: str | None) -> str:
    if (named := row.text("variant") or flag) in study.variants:
        return str(named)
    families = list(dict.fromkeys(study.variant(name).family for name in study.variants))
    members = study.members(_one_of(row, "variant", flag, families))
    if len(members) == 1:
        return members[0]
    return members[study.crossed_tones.index(_one_of(row, "tone", None, study.crossed_tones))]
