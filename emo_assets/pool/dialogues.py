"""The dialogues of a study, in the order in which they are worked on."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from emo_assets.errors import InputError, suggest
from emo_assets.pool import koed
from emo_assets.pool.labels import mentions_label
from emo_assets.pool.layout import our_name, pool_rows
from emo_assets.pool.order import balanced_order, seeded_order
from emo_assets.pool.reading import dialogues_from
from emo_assets.pool.replies import with_reply
from emo_assets.pool.tone_sets import ToneSets
from emo_assets.progress import doing
from emo_assets.records import Dialogue
from emo_assets.study.pool_layout import Layout
from emo_assets.study.schema import Study
from emo_assets.study.variants import RECORDED


@doing("Reading the pool")
def study_dialogues(study: Study) -> tuple[list[Dialogue], list[str]]:
    """The samples in the order that they are worked on, and the categories to choose from."""
    declared = (
        None if study.categories == "pool" else list(study.categories or study.wording.categories)
    )
    if study.pool is None:
        return [], declared or []
    file = study.path(study.pool)
    if not file.exists():
        fix = "put your recordings and their metadata.csv there"
        if file.suffix:
            fix = f"draw a pool with `emo pool KoED.json --out {study.pool}`"
        raise InputError(f"{study.file}: pool: {file} does not exist. Correct the path, or {fix}.")
    layout = Layout(study.columns, study.label_each)
    rows = pool_rows(file, layout)
    if koed.is_koed(rows):
        raise InputError(
            f"{file}: this is KoED itself. Draw a pool with `emo pool {file.name} --out "
            "sample_pool.json`, and name that file in study.toml."
        )
    responds = "respond" in study.tasks
    least_turns = 2 if responds and not study.listener and not study.tests_hearing else 1
    dialogues = dialogues_from(file, rows, declared, layout, least_turns, needs_text=responds)
    speakers = {turn.speaker for dialogue in dialogues for turn in dialogue.turns}
    if study.listener and study.listener not in speakers:
        fix = suggest(study.listener, sorted(speakers))
        raise InputError(f"{study.file}: listener: nobody is called '{study.listener}'. {fix}")
    dialogues = [with_reply(own, study.listener, not study.tests_hearing) for own in dialogues]
    categories = declared or sorted({label for s in dialogues for label in s.gold_labels})
    if problem := next(_misfits(study, dialogues, categories), None):
        raise InputError(f"{study.file}: {problem}")
    if study.same_words:
        return ToneSets(study, dialogues, categories).in_working_order(), categories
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
    yield from _misfit_columns(study, dialogues)
    yield from ToneSets(study, dialogues, categories).misfits()
    yield from _misfit_languages(study, dialogues, categories)
    if "respond" in study.tasks and not any(dialogue.takes("respond") for dialogue in dialogues):
        yield 'tasks: no dialogue holds a reply to another speaker. Set tasks = ["classify"].'
    # Answers that were given elsewhere can be imported without the sound.
    is_played = not study.same_words or any(
        model.engine.MAKES_CALLS and study.takes(name, RECORDED)
        for name, model in study.active_models.items()
    )
    if RECORDED in study.variants and is_played and not any(own.recordings for own in dialogues):
        yield f"variants: {RECORDED} needs recordings. Name them in the pool's column `audio`."
    if not any(dialogue.reply_turn.audio for dialogue in dialogues):
        for judge in study.judges_naming_human_speech:
            yield (
                f"judges.{judge} listens, but 'human' gives only text. "
                "Give the pool's last turns an `audio`, or use a text judge."
            )


def _misfit_columns(study: Study, dialogues: Sequence[Dialogue]) -> Iterator[str]:
    columns = ["speaker", "category", "id", "situation", "text", *attribute_names(dialogues)]
    wanted = [("group_by", name) for name in study.group_by]
    wanted += [("same_words", name) for name in study.same_words]
    for key, name in [*wanted, ("cluster_by", study.cluster_by)]:
        if name and our_name(study, name) not in columns:
            yield f"{key}: the pool has no column '{name}'. {suggest(name, columns)}"
    for dialogue in dialogues if study.cluster_by else []:
        if not dialogue.column(our_name(study, study.cluster_by or "")):
            yield f"cluster_by: '{dialogue.id}' has no {study.cluster_by}. Fill it in."


def _misfit_languages(
    study: Study, dialogues: Sequence[Dialogue], categories: list[str]
) -> Iterator[str]:
    for variant, name, form in prompt_forms(study, dialogues):
        own = study.in_language_of(variant)
        if not (getattr(own.prompts, name) or own.wording.prompt(form)):
            fix = f"Set prompts.{name}, or add {form} to the file of {own.language}."
            yield f"language: this pool needs the prompt {form}. {fix}"
    for variant in study.variants:
        own = study.in_language_of(variant)
        place = f"derived_variants.{study.variant(variant).family}"
        if own is study:
            continue
        is_crossed = study.variant(variant).tone
        for dialogue in dialogues:
            if own.wording.code not in dict(dialogue.translations):
                fix = "Draw the pool with `emo pool --parallel`, or give it `translations`."
                yield f"{place}: '{dialogue.id}' has no {own.wording.name} side. {fix}"
        names = study.category_names(variant, study.crossed_tones if is_crossed else categories)
        for category, name in names.items():
            is_named = category in study.variant(variant).category_names or name != category
            if not (is_named or name.isascii()) or list(names.values()).count(name) > 1:
                fix = f'Add categories."{category}" = "NAME".'
                yield f"{place}: '{category}' needs a name of its own in {own.wording.name}. {fix}"


def prompt_forms(study: Study, dialogues: Iterable[Dialogue]) -> list[tuple[str, str, str]]:
    """Each variant with each prompt that it uses: its name, and the language's form of it."""
    shapes = {(own.classify_prompt, own.reply_at): own for own in dialogues}.values()
    has_controls = any(judge.hearing and judge.controls for judge in study.active_judges.values())
    found = []
    for variant in study.variants:
        forms = {study.prompt_form(own, task, variant) for own in shapes for task in study.tasks}
        if has_controls and study.is_toned(variant):
            forms.add(("tone_control", "tone_control"))
        found += [(variant, name, form) for name, form in sorted(forms)]
    return found


def language_question(study: Study, dialogues: Iterable[Dialogue]) -> str:
    """What study.toml must say if the default language is not the pool's, or else nothing."""
    if "language" in study.model_fields_set:
        return ""
    n_worded = n_foreign = 0
    for dialogue in dialogues:
        words = "".join(turn.text for turn in dialogue.turns)
        if any(map(str.isalpha, words)):
            n_worded += 1
            n_foreign += not re.search(study.wording.letter, words)
    if n_foreign <= n_worded / 2:
        return ""
    return (
        f"{study.file}: language: {n_foreign:,} of {n_worded:,} dialogues hold no Hangul, and the "
        'prompts, the voices and Whisper would take them for Korean. Set language = "en", or that '
        'of your own file. If Korean is right, or to keep stored answers, set language = "ko".'
    )


def utterance_notices(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    if wholes := {dialogue.utterance_of for dialogue in dialogues} - {None}:
        yield (
            f"The pool labels each utterance: {len(dialogues):,} of them in {len(wholes):,} "
            "dialogue(s), each with the turns before it as context."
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
