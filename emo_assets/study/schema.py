"""The whole of study.toml."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from emo_assets.functions import FunctionName
from emo_assets.providers.engine import Count, Engine, Site
from emo_assets.providers.metered import Metered
from emo_assets.providers.registry import Ears, Voice
from emo_assets.records import HUMAN, UNANSWERED, Dialogue
from emo_assets.settings import Settings
from emo_assets.study.checks import check_study
from emo_assets.study.entries import Entry, Judge, Model, Rubric, Tasks
from emo_assets.study.language import (
    BUILT_IN,
    CODE,
    DEFAULT_LANGUAGE,
    Language,
    Words,
    built_in,
    language_of,
)
from emo_assets.study.pool_layout import ColumnNames, LabelEach
from emo_assets.study.steps import Transcribe
from emo_assets.study.variants import (
    DEFAULT_VARIANTS,
    RECORDED,
    DerivedVariant,
    Variant,
    all_variants,
    taking_part,
)
from emo_assets.study.wording import TONES, Axis, Prompts, Tone, built_in_rubric


class Cluster(Settings):
    broker_env: str = "EMO_BROKER_URL"
    redeliver_after_seconds: Count = 3_600

    @property
    def celery_settings(self) -> dict[str, object]:
        """A step is confirmed only when it ends, so that a dead worker's step goes to another."""
        patience = {"visibility_timeout": self.redeliver_after_seconds}
        return {
            "task_acks_late": True,
            "task_reject_on_worker_lost": True,
            "worker_prefetch_multiplier": 1,
            "broker_transport_options": patience,
        }


class Study(Settings):
    file: Path = Field(exclude=True)
    pool: str | None = None
    data_dir: str = "data"
    columns: ColumnNames = {}
    label_each: LabelEach | None = None
    listener: str | None = None
    per_category: Count | None = None
    language: str = DEFAULT_LANGUAGE
    words: Words = Words()
    # None: the language's own.
    categories: Literal["pool"] | Annotated[list[str], Field(min_length=2)] | None = None
    descriptions: dict[str, str] = {}
    group_by: list[str] = []
    cluster_by: str | None = None
    sql: str | None = None
    report_tables: list[str] = []
    pin_ratings_to: str | None = None
    tasks: Tasks = ["classify", "respond"]
    variants: Annotated[list[str], Field(min_length=1)] = DEFAULT_VARIANTS
    derived_variants: dict[str, DerivedVariant] = {}
    crossed_tones: list[str] = []
    same_words: list[str] = []
    # No key of study.toml: the crossed variants that `variants` did not ask for.
    hearing_only: list[str] = Field(default=[], exclude=True)
    measures: list[FunctionName] = []
    audio_situation: bool = False
    match_loudness: bool = True
    font: str | None = None
    picture_pages: bool = True
    redo_misread: bool = False
    pause_seconds: Annotated[float, Field(ge=0, le=5)] = 0.5
    seed: int = 0
    name: str | None = None
    note: str | None = None
    exclude_raters: list[str] = []
    gpus: list[Annotated[int, Field(ge=0)] | Annotated[str, Field(pattern="^(GPU|MIG)-")]] = []
    resume_daily: bool = False
    files_port: Annotated[int, Field(ge=1, le=65_535)] = 3_070
    tts: Voice = Field(default="espeak", validate_default=True)
    intelligibility: Ears | None = None
    prompts: Prompts = Prompts()
    rubric: Rubric = "reference"
    tones: dict[str, Tone] = {}
    models: dict[str, Model] = {}
    judges: dict[str, Judge] = {}
    cluster: Cluster | None = None

    @model_validator(mode="before")
    @classmethod
    def _further_variants_take_part(cls, table: Any) -> Any:
        return table | taking_part(table)

    @field_validator(
        "tasks", "variants", "measures", "gpus", "categories", "group_by", "same_words"
    )
    @classmethod
    def _no_repeats(cls, values: list) -> list:
        if isinstance(values, list) and len(set(values)) < len(values):
            raise ValueError("lists a value twice. Keep one.")
        return values

    @field_validator("language")
    @classmethod
    def _is_a_code(cls, code: str) -> str:
        if not re.fullmatch(CODE, code) and not code.endswith(".toml"):
            raise ValueError("takes a code in small letters, such as 'ko', or a file 'ja.toml'.")
        return code

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        check_study(self)
        return self

    def path(self, relative: str) -> Path:
        return self.file.parent / Path(relative).expanduser()

    def site(self) -> Site:
        return Site(self.file.parent, self.data_path, self.gpus)

    @cached_property
    def wording(self) -> Language:
        return language_of(self.language, self.file.parent, self.words)

    @cached_property
    def known_variants(self) -> dict[str, Variant]:
        """Also the presets that are not in `variants`."""
        return all_variants(self.derived_variants, self.crossed_tones)

    def variant(self, name: str) -> Variant:
        """Of a crossed family, its first tone."""
        return self.known_variants.get(name) or self.known_variants[f"{name}-1"]

    def members(self, name: str) -> list[str]:
        """The variants in use that a name in study.toml stands for."""
        return [own for own in self.variants if name in (own, self.variant(own).family)]

    def _is_among(self, variant: str, names: list[str]) -> bool:
        return variant in names or self.variant(variant).family in names

    @property
    def tests_hearing(self) -> bool:
        return bool(self.crossed_tones or self.same_words)

    def is_toned(self, variant: str) -> bool:
        """Whether it has the same words in several tones."""
        own = self.variant(variant)
        return bool(own.tone or (own.is_recorded and self.same_words))

    @property
    def compared_variants(self) -> list[str]:
        """Those of the ordinary accuracy and win-rate tables."""
        return [name for name in self.variants if name not in self.hearing_only]

    def in_language_of(self, variant: str) -> "Study":
        """The study whose wording, prompts and voice this variant uses."""
        return self.in_other_languages.get(self.variant(variant).language or "", self)

    @cached_property
    def in_other_languages(self) -> dict[str, "Study"]:
        """What was worded for the study's language gives way to the other's own."""
        languages = {variant.language for variant in self.known_variants.values()}
        models = {}
        for name, own in self.models.items():
            voice = own.voice and own.voice.in_any_language()
            models[name] = own.model_copy(update={"prompts": {}, "voice": voice})
        for_judges = self.prompts.model_dump(include={"judge", "judge_tone", "score"})
        settings = {name: getattr(self, name) for name in Study.model_fields}
        settings |= {"words": Words(), "prompts": Prompts(**for_judges)}
        settings |= {"descriptions": {}, "models": models, "tts": self.tts.in_any_language()}
        return {
            language: Study.model_construct(None, **settings | {"language": language})
            for language in languages - {self.language}
            if language
        }

    def category_names(self, variant: str, categories: list[str]) -> dict[str, str]:
        """What the variant's language calls each category."""
        names, language = {}, self.in_language_of(variant).language
        if language != self.language and {language, self.language} <= BUILT_IN.keys():
            both = built_in(self.language).categories, built_in(language).categories
            names = dict(zip(*both, strict=True))
        names |= self.variant(variant).category_names
        return {category: names.get(category, category) for category in categories}

    def variants_of(self, modality: str) -> list[str]:
        return [name for name in self.variants if self.variant(name).modality == modality]

    def voice_of(self, variant: str) -> tuple[str, Voice]:
        """The voice that speaks a variant, with its place."""
        own = self.variant(variant)
        if not own.is_derived or (step := own.speaking) is None:
            return "tts", self.tts
        voice = step.voice or self.in_language_of(variant).tts
        if step.voices:
            voice = voice.model_copy(update={"voices": step.voices})
        return f"derived_variants.{own.family}.voice", voice

    def description(self, category: str) -> str | None:
        return self.descriptions.get(category) or self.wording.categories.get(category)

    @property
    def sql_path(self) -> Path:
        return self.path(self.sql or "sql")

    @property
    def data_path(self) -> Path:
        return self.path(self.data_dir)

    @property
    def active_models(self) -> dict[str, Model]:
        return {name: model for name, model in self.models.items() if model.enabled}

    @property
    def active_judges(self) -> dict[str, Judge]:
        if "respond" not in self.tasks:
            return {}
        return {name: judge for name, judge in self.judges.items() if judge.enabled}

    def judges_that(self, mode: str) -> dict[str, Judge]:
        return {name: judge for name, judge in self.active_judges.items() if judge.mode == mode}

    def engines(self) -> Iterator[tuple[str, Engine]]:
        """Every engine in use, with its place in study.toml."""
        yield "tts", self.tts
        if self.intelligibility:
            yield "intelligibility", self.intelligibility
        for name in self.derived_variants:
            if self.variant(name).speaking:
                yield self.voice_of(name)
            for step in self.variant(name).steps:
                if isinstance(step, Transcribe):
                    yield f"derived_variants.{name}.ears", step.ears
        roles: list[tuple[str, Model | Judge]] = [
            *((f"models.{name}", model) for name, model in self.active_models.items()),
            *((f"judges.{name}", judge) for name, judge in self.active_judges.items()),
        ]
        for place, role in roles:
            yield place, role.engine
            for attachment in ("ears", "voice"):
                if engine := getattr(role, attachment, None):
                    yield f"{place}.{attachment}", engine

    def entries_under(self, entry: str) -> list[str]:
        """An entry's own place, and those of its ears and its voice."""
        return [at for at, _ in self.engines() if at in (entry, f"{entry}.ears", f"{entry}.voice")]

    def answering(self, engine: Engine) -> Engine:
        """The engine that makes the calls: a model that reads aloud does so through its own."""
        return self.models[engine.reader].engine if engine.reader else engine

    def takes(self, model: str, variant: str) -> bool:
        if model == HUMAN:
            return True
        own = self.models[model]
        is_wanted = not own.variants or self._is_among(variant, own.variants)
        return is_wanted and self.variant(variant).modality in own.inputs

    def tells_situation(self, variant: str) -> bool:
        own = self.variant(variant)
        # The situation of a recording may say how it was spoken.
        if self.is_toned(variant):
            return False
        return self.audio_situation if own.was_spoken else own.shows_situation

    def limits(self, engine: Metered) -> Metered:
        """The settings that ration an engine: an entry cannot dodge its own model's limits."""
        shared: dict[str, object] = {}
        for _, other in self.engines():
            if not isinstance(other, Metered) or other.account != engine.account:
                continue
            is_same_quota = other.quota_key == engine.quota_key and other.daily_calls is not None
            if engine.daily_calls is None and is_same_quota:
                shared |= other.model_dump(include={"daily_calls", "quota_reset", "quota_zone"})
            is_same_bill = other.host == engine.host and other.spending_cap is not None
            if engine.spending_cap is None and is_same_bill:
                shared |= {
                    "spending_cap": other.spending_cap,
                    "prices": engine.prices or other.prices,
                }
        return engine.model_copy(update=shared) if shared else engine

    def candidates(self, modality: str) -> list[str]:
        """Who has replies to compare."""
        models = {name: m for name, m in self.active_models.items() if m.does("respond")}
        if modality == "text":
            return [*models, HUMAN]
        speaking = [name for name, model in models.items() if model.speaks]
        return [*speaking, HUMAN] if self.uses_recordings else speaking

    @property
    def judges_naming_human_speech(self) -> list[str]:
        return [
            name
            for name, judge in self.active_judges.items()
            if judge.modality == "audio"
            and (judge.anchor == HUMAN or any(HUMAN in pair for pair in judge.pairs or []))
        ]

    @cached_property
    def uses_recordings(self) -> bool:
        return RECORDED in self.variants or bool(self.judges_naming_human_speech)

    def pairs(self, judge: Judge) -> list[tuple[str, str]]:
        """Each pair once, without models that are switched off."""
        every = combinations(self.candidates(judge.modality) if judge.mode == "compare" else [], 2)
        if judge.pairs is not None:
            wanted = {frozenset(pair) for pair in judge.pairs}
            return [pair for pair in every if frozenset(pair) in wanted]
        return [pair for pair in every if not judge.anchor or judge.anchor in pair]

    @property
    def stops_early(self) -> bool:
        return any(judge.stop_early for judge in self.active_judges.values())

    def judged_variants(self, judge: Judge) -> list[str]:
        if not judge.variants:
            return self.compared_variants
        return [name for name in self.variants if self._is_among(name, judge.variants)]

    def variant_pairs(self, judge: Judge) -> list[tuple[str, str]]:
        if isinstance(judge.variant_pairs, list):
            return judge.variant_pairs
        if judge.variant_pairs == "all":
            pairs = list(combinations(self.judged_variants(judge), 2))
        else:
            pairs = [(name, self.variant(name).baseline or "") for name in self.compared_variants]
        return [
            (one, other)
            for one, other in pairs
            if other in self.variants and self.in_language_of(one) is self.in_language_of(other)
        ]

    def own_rivals(self, judge: Judge) -> list[tuple[str, str, str]]:
        """Each model with each pair of variants under which it meets itself."""
        return [
            (model, *pair)
            for model in self.candidates(judge.modality)
            for pair in self.variant_pairs(judge)
            if model != HUMAN and all(self.takes(model, variant) for variant in pair)
        ]

    def repeats(self, model: str) -> int:
        return 1 if model == HUMAN else self.models[model].repeats

    def prompt(self, entry: Entry | None, name: str, form: str | None = None) -> str:
        """The entry's own, else the study's, else the language's, which may have several forms."""
        return str(
            (entry and entry.prompts.get(name))
            or getattr(self.prompts, name)
            or self.wording.prompt(form or name)
        )

    def prompt_form(self, dialogue: Dialogue, task: str, variant: str) -> tuple[str, str]:
        """The name of its prompt, and the language's form of that which suits the dialogue."""
        if task == "respond":
            return task, "respond_utterance" if dialogue.reply_at == UNANSWERED else task
        name = "classify_tone" if self.is_toned(variant) else task
        return name, dialogue.classify_prompt.replace(task, name)

    def rubric_axes(self, rubric: Rubric | None = None) -> dict[str, Axis]:
        chosen = rubric or self.rubric
        return built_in_rubric(chosen, self.wording.name) if isinstance(chosen, str) else chosen

    def axes(self, judge: Judge) -> dict[str, Axis]:
        """The axes that this judge answers."""
        axes = self.rubric_axes(judge.rubric)
        if judge.engine.SCORES_FIT:
            axes = {name: axis for name, axis in axes.items() if "mismatch" in axis.detects}
        if judge.ears:
            return {name: axis for name, axis in axes.items() if axis.text and not axis.voice_only}
        return {name: axis for name, axis in axes.items() if getattr(axis, judge.modality)}

    def tone(self, category: str) -> Tone | None:
        usual = self.wording.tones.get(category) or TONES.get(category.casefold())
        return self.tones.get(category) or usual
