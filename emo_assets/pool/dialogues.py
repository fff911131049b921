"""The dialogues of a study, in the order in which they are worked on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from emo_assets.errors import InputError, suggest
from emo_assets.pool import koed
from emo_assets.pool.labels import mentions_label
from emo_assets.pool.reading import HEADER, balanced_order, dialogues_from, seeded_order
from emo_assets.pool.rows import column_name, read_rows
from emo_assets.records import Dialogue
from emo_assets.study.schema import Study
from emo_assets.study.variants import RECORDED


def study_dialogues(study: Study) -> tuple[list[Dialogue], list[str]]:
    """The samples in the order that they are worked on, and the categories to choose from."""
    declared = (
        None if study.categories == "pool" else list(study.categories or study.wording.categories)
    )
    if study.pool is None:
        return [], declared or []
    file = study.path(study.pool)
    if not file.exists():
        raise InputError(
            f"{study.file}: pool: {file} does not exist. Correct the path, or draw a pool with "
            f"`emo pool KoED.json --out {study.pool}`."
        )
    rows = list(read_rows(file, HEADER))
    if koed.is_koed(rows):
        raise InputError(
            f"{file}: this is KoED itself. Draw a pool with `emo pool {file.name} --out "
            "sample_pool.json`, and name that file in study.toml."
        )
    dialogues = dialogues_from(file, rows, declared, takes_utterances="respond" not in study.tasks)
    categories = declared or sorted({label for s in dialogues for label in s.gold_labels})
    if problem := next(_misfits(study, dialogues, categories), None):
        raise InputError(f"{study.file}: {problem}")
    if study.per_category:
        dialogues = first_of_each(dialogues, dict.fromkeys(categories, study.per_category))
    order = seeded_order(dialogues, study.seed) if study.stops_early else balanced_order(dialogues)
    return order, categories


def _misfits(study: Study, dialogues: Sequence[Dialogue], categories: list[str]) -> Iterator[str]:
    """What study.toml asks for, and this pool cannot give."""
    if any(study.variant(name).emotional for name in study.variants):
        for category in sorted({s.category for s in dialogues if not study.tone(s.category)}):
            yield (
                f"tones: audio-emotion needs a tone for '{category}'. "
                f'Add [tones."{category}"] with an instruction.'
            )
    for category in study.descriptions.keys() - categories:
        yield f"descriptions: '{category}' is no category. {suggest(category, categories)}"
    prompts = [study.prompt(model, "classify") for model in study.active_models.values()]
    prompts += [study.variant(name).prompts.get("classify", "") for name in study.variants]
    if any("{descriptions}" in prompt for prompt in prompts):
        for category in (name for name in categories if not study.description(name)):
            yield f'descriptions: a prompt uses them, so add "{category}" = "one line".'
    columns = attribute_names(dialogues)
    for name in (name for name in study.group_by if column_name(name) not in columns):
        fix = suggest(name, columns) if columns else "Add it to the pool."
        yield f"group_by: the pool has no further column '{name}'. {fix}"
    if RECORDED in study.variants and not any(dialogue.recordings for dialogue in dialogues):
        yield f"variants: {RECORDED} needs recordings. Name them in the pool's column `audio`."
    if not any(dialogue.turns[-1].audio for dialogue in dialogues):
        for judge in study.judges_naming_human_speech:
            yield (
                f"judges.{judge} listens, but 'human' gives only text. "
                "Give the pool's last turns an `audio`, or use a text judge."
            )


def attribute_names(dialogues: Iterable[Dialogue]) -> list[str]:
    return sorted({name for dialogue in dialogues for name, _ in dialogue.attributes})


def holds_own_label(dialogue: Dialogue) -> bool:
    words = "\n".join(turn.text for turn in dialogue.turns)
    return any(mentions_label(words, label) for label in dialogue.gold_labels)


def first_of_each(dialogues: Sequence[Dialogue], sizes: Mapping[str, int]) -> list[Dialogue]:
    taken: Counter[str] = Counter()
    chosen = []
    for dialogue in dialogues:
        taken[dialogue.category] += 1
        if taken[dialogue.category] <= sizes[dialogue.category]:
            chosen.append(dialogue)
    return chosen
