"""Whether the parts of study.toml fit together. A check that fails raises a ValueError."""

import re
from itertools import combinations
from typing import TYPE_CHECKING

from emo_assets.errors import suggest
from emo_assets.font import font_problem
from emo_assets.records import HUMAN, UNPARSED
from emo_assets.study.entries import (
    LABELLING_PEOPLE,
    NAME_PATTERN,
    NAME_RULE,
    PEOPLE,
    SCORING_PEOPLE,
    Judge,
)
from emo_assets.study.language import BUILT_IN, Words
from emo_assets.study.variants import CROSSED

if TYPE_CHECKING:
    from emo_assets.study.schema import Study


def check_study(study: "Study") -> None:
    _check_names(study)
    for variant in study.variants:
        if variant not in study.known_variants:
            fix = suggest(variant, study.known_variants)
            fix = "Set crossed_tones." if variant == CROSSED else fix
            raise ValueError(f"variants: '{variant}' is unknown. {fix}")
    if UNPARSED in (study.categories or []):
        raise ValueError(f"categories: '{UNPARSED}' is reserved. Rename it.")
    listed = study.categories if isinstance(study.categories, list) else []
    if len({name.casefold() for name in listed}) < len(listed):
        raise ValueError("categories: two differ only in case. Keep one.")
    if study.font and (problem := font_problem(study.path(study.font))):
        raise ValueError(f"font: {study.path(study.font)} {problem}")
    if study.pool is None and study.cluster_by:
        raise ValueError('cluster_by: it names a column of the pool. Add pool = "FILE".')
    if study.pool is None and (study.models or study.judges):
        raise ValueError('pool: models and judges need dialogues. Add pool = "FILE".')
    if study.sql and not any((study.sql_path / layer).is_dir() for layer in ("marts", "checks")):
        raise ValueError(f"sql: {study.sql_path} has no folder marts or checks. Make one.")
    if re.search("[?%]", str(study.data_path.resolve())):
        raise ValueError(
            f"data_dir: Dagster and DuckDB misread the ? or % in {study.data_path.resolve()}. "
            "Rename that folder, which costs no call."
        )
    _check_language(study)
    for own in study.in_other_languages.values():
        _check_language(own)
    _check_voices(study)
    _check_hearing(study)
    for name, model in study.active_models.items():
        _check_known(study, f"models.{name}", model.variants or [])
    _check_engines(study)
    contestants = [*study.models, HUMAN]
    if study.models and study.pin_ratings_to and study.pin_ratings_to not in contestants:
        fix = suggest(study.pin_ratings_to, contestants)
        raise ValueError(f"pin_ratings_to: there is no model '{study.pin_ratings_to}'. {fix}")
    for name, judge in study.active_judges.items():
        _check_pairs(study, name, judge)
        _check_variants(study, name, judge)
        if not study.axes(judge):
            raise ValueError(f"judges.{name}: no axis of the rubric suits it. Add one.")


def _check_language(study: "Study") -> None:
    lacking = [f"words.{key}" for key in Words.model_fields if not getattr(study.wording, key)]
    for name in (
        *study.tasks,
        *(["ask_for_speech"] if set(study.candidates("audio")) - {HUMAN} else []),
    ):
        if not (getattr(study.prompts, name) or study.wording.prompt(name)):
            lacking.append(f"prompts.{name}")
    if not (study.categories or study.wording.categories):
        lacking.append("categories")
    if lacking:
        raise ValueError(
            f"language: only {' and '.join(sorted(BUILT_IN, reverse=True))} are built in. "
            f"For '{study.language}', supply: {', '.join(lacking)}."
        )


def _check_voices(study: "Study") -> None:
    translated = {study.voice_of(name)[0]: name for name in study.derived_variants}
    for entry, engine in study.engines():
        is_variants = entry in translated and entry != "tts"
        language = (study.in_language_of(translated[entry]) if is_variants else study).wording
        if problem := engine.misfit(language.name, language.voices.get(engine.kind, [])):
            raise ValueError(f"{entry}: {problem}")


def _check_names(study: "Study") -> None:
    people = [*PEOPLE.values(), *SCORING_PEOPLE.values(), LABELLING_PEOPLE]
    sections = {"models": [HUMAN], "judges": people, "derived_variants": []}
    for section, reserved in sections.items():
        for name in getattr(study, section):
            if not NAME_PATTERN.fullmatch(name):
                raise ValueError(f"{section}.{name}: not a usable name. {NAME_RULE}")
            if name in reserved:
                raise ValueError(f"{section}.{name}: that name is reserved. Choose another.")


def _check_engines(study: "Study") -> None:
    for _, voice in study.engines():
        if voice.reader is None:
            continue
        reader = study.models.get(voice.reader)
        if not reader or not reader.use().speaks or not reader.engine.MAKES_CALLS:
            raise ValueError(
                f"'{voice.reader}' cannot read aloud. "
                'Name a model of this study with "audio" in outputs and no voice.'
            )
    endpoints = [(name, engine) for name, engine in study.engines() if engine.host]
    for (name, one), (other_name, other) in combinations(endpoints, 2):
        same_role = name.split(".")[0] == other_name.split(".")[0]
        if same_role and one.identity == other.identity and one.host != other.host:
            raise ValueError(
                f"{name} and {other_name} differ only in base_url, so they would share their "
                'stored answers. Give one of them revision = "some label".'
            )


def _check_pairs(study: "Study", name: str, judge: Judge) -> None:
    named = [model for pair in judge.pairs or [] for model in pair]
    for model in [*named, *filter(None, [judge.anchor])]:
        if model != HUMAN and model not in study.models:
            fix = suggest(model, [*study.models, HUMAN])
            raise ValueError(f"judges.{name}: there is no model '{model}'. {fix}")
        if model != HUMAN and not study.models[model].does("respond"):
            raise ValueError(f"judges.{name}: '{model}' only classifies, so it has no reply.")
        if judge.modality == "audio" and model != HUMAN and not study.models[model].speaks:
            raise ValueError(
                f"judges.{name} listens, but '{model}' gives only text. "
                "Pair it with models that speak, or use a text judge."
            )
    if judge.anchor and judge.anchor not in study.candidates(judge.modality):
        raise ValueError(
            f"judges.{name}: its anchor '{judge.anchor}' is switched off. "
            "Remove `anchor` to compare all models with each other."
        )
    if any(first == second for first, second in judge.pairs or []):
        raise ValueError(f"judges.{name}: a model is paired with itself. Remove that pair.")


def _check_known(study: "Study", place: str, variants: list[str]) -> None:
    for variant in variants:
        if not study.members(variant):
            fix = suggest(variant, study.variants)
            raise ValueError(f"{place}: '{variant}' is no variant of this study. {fix}")


def _check_variants(study: "Study", name: str, judge: Judge) -> None:
    pairs = study.variant_pairs(judge)
    named = [*(judge.variants or []), *(variant for pair in pairs for variant in pair)]
    _check_known(study, f"judges.{name}", named)
    if judge.stop_early is not None and judge.stop_early not in study.axes(judge):
        fix = suggest(judge.stop_early, study.axes(judge))
        raise ValueError(f"judges.{name}.stop_early: it has no axis '{judge.stop_early}'. {fix}")
    for one, other in pairs:
        if not {one, other} <= set(study.variants):
            fix = f"Name one of its tones, such as {CROSSED}-1, or set hearing = true."
            raise ValueError(f"judges.{name}: variant_pairs names all the crossed tones. {fix}")
        if study.in_language_of(one) is not study.in_language_of(other):
            raise ValueError(
                f"judges.{name}: {one} and {other} are in two languages, and a judge compares "
                "within one. Remove that pair: `variant_contrasts` sets them side by side."
            )
    distinct = {frozenset(pair) for pair in pairs if pair[0] != pair[1]}
    if len(distinct) < len(pairs):
        raise ValueError(
            f"judges.{name}: variant_pairs has a variant against itself, or a pair twice."
        )


def _check_hearing(study: "Study") -> None:
    if len(study.crossed_tones) == 1:
        raise ValueError("crossed_tones: one tone crosses nothing. Name two or more.")
    if len({tone.casefold() for tone in study.crossed_tones}) < len(study.crossed_tones):
        raise ValueError("crossed_tones: lists a tone twice. Keep one.")
    for tone in study.crossed_tones:
        if tone == UNPARSED or not study.tone(tone):
            fix = f'Correct it, or add [tones."{tone}"] with an instruction.'
            raise ValueError(f"crossed_tones: there is no tone '{tone}'. {fix}")
    for name, judge in study.judges.items():
        if not (judge.enabled and judge.hearing):
            continue
        if not study.tests_hearing:
            fix = "Set crossed_tones, or same_words for recordings."
            raise ValueError(f"judges.{name}: hearing needs the same words in several tones. {fix}")
        if "respond" not in study.tasks:
            raise ValueError(
                f'judges.{name}: hearing is judged on replies. Add "respond" to tasks.'
            )
