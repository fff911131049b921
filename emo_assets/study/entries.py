"""Contestants and judges: an engine, and the part it plays in the study."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from emo_assets.errors import suggest
from emo_assets.providers.engine import Count, Engine, Use
from emo_assets.providers.registry import Ears, JudgeEngine, ModelEngine, Voice
from emo_assets.records import digest
from emo_assets.settings import Settings
from emo_assets.study.wording import Axis, check_prompts

Rubric = Literal["reference", "separated"] | Annotated[dict[str, Axis], Field(min_length=1)]
Tasks = Annotated[list[Literal["classify", "respond"]], Field(min_length=1)]
# How many dialogues a judge with `stop_early` sees before it may stop.
FIRST_LOOK = 14
NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
NAME_RULE = "Use up to 64 letters, digits, '_', '.' and '-'."
# The judges that people are, by modality: when they compare, and when they score.
PEOPLE = {"text": "people-text", "audio": "people-audio"}
SCORING_PEOPLE = {"text": "people-score-text", "audio": "people-score-audio"}
LABELLING_PEOPLE = "people-label"


class Entry(Settings):
    engine: Engine
    enabled: bool = True
    ears: Ears | None = None
    system: str | None = None
    variants: Annotated[list[str], Field(min_length=1)] | None = None
    # In place of those of the same name in [prompts].
    prompts: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _gather_engine_keys(cls, table: Any) -> Any:
        """study.toml keeps the role's keys and its engine's keys in one flat table."""
        if not isinstance(table, dict):
            return table
        own = set(cls.model_fields) - {"engine"}
        engine = {key: value for key, value in table.items() if key not in own}
        return {**{key: table[key] for key in own & set(table)}, "engine": engine}

    @property
    def fingerprint(self) -> str:
        """Equal for entries that would give the same answers, whatever their names."""
        attached = (self.engine, self.ears, getattr(self, "voice", None))
        return digest(
            [engine and engine.identity for engine in attached], self.system, self.prompts
        )

    def _check_prompts(self, *allowed: str) -> None:
        if unknown := self.prompts.keys() - allowed:
            name = min(unknown)
            raise ValueError(f"prompts.{name} is no prompt of this entry. {suggest(name, allowed)}")
        check_prompts(self.prompts)

    @property
    def is_baseline(self) -> bool:
        """It scores what it is given by a fixed rule, and writes nothing."""
        return self.engine.IS_BASELINE

    def use(self, name: str = "") -> Use:
        return Use(name, has_system=bool(self.system), has_prompts=bool(self.prompts))

    def _refuse_misuse(self) -> None:
        if problem := self.engine.misuse(self.use()):
            raise ValueError(problem)

    @property
    def request_options(self) -> dict[str, Any]:
        return {"system": self.system} if self.system else {}


def _usual_inputs(keys: dict[str, Any]) -> list[Any]:
    return ["audio"] if "engine" in keys and keys["engine"].IS_FITTED else ["text"]


class Model(Entry):
    engine: ModelEngine
    inputs: list[Literal["text", "image", "audio"]] = Field(default_factory=_usual_inputs)
    outputs: list[Literal["text", "audio"]] = ["text"]
    voice: Voice | None = None
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    tasks: Tasks | None = None

    @model_validator(mode="after")
    def _baseline_only_classifies(self) -> Self:
        if not self.is_baseline:
            return self
        if self.speaks or "respond" in (self.tasks or []):
            raise ValueError("a baseline only classifies. Remove `outputs` and `tasks`.")
        if self.engine.IS_FITTED:
            if self.inputs != ["audio"] or self.ears or self.prompts or self.repeats > 1:
                raise ValueError("a probe only listens. Remove inputs, ears, prompts and repeats.")
        elif "image" in self.inputs or ("audio" in self.inputs and not self.ears):
            raise ValueError('a baseline only reads. Remove "image", and add ears for "audio".')
        if self.system:
            raise ValueError("a baseline reads no system message. Remove system.")
        return self

    @model_validator(mode="after")
    def _modalities_are_possible(self) -> Self:
        if self.ears and "audio" not in self.inputs:
            raise ValueError('has ears but takes no audio. Add "audio" to inputs.')
        if self.voice and not self.speaks:
            raise ValueError('has a voice but gives no audio. Add "audio" to outputs.')
        self._check_prompts("classify", "classify_tone", "respond", "ask_for_speech", "read_aloud")
        self._refuse_misuse()
        return self

    def use(self, name: str = "") -> Use:
        hears, speaks = "audio" in self.inputs and not self.ears, self.speaks and not self.voice
        return super().use(name)._replace(hears=hears, speaks=speaks, repeats=self.repeats)

    def does(self, task: str) -> bool:
        return task == "classify" if self.is_baseline else not self.tasks or task in self.tasks

    @property
    def speaks(self) -> bool:
        return "audio" in self.outputs

    @property
    def is_cascade(self) -> bool:
        return bool(self.ears or self.voice)

    @property
    def description(self) -> str:
        chain = " → ".join(e.description for e in (self.ears, self.engine, self.voice) if e)
        kinds = {"baseline": self.is_baseline, "fitted": self.engine.IS_FITTED}
        kinds["cascade"] = self.is_cascade
        labels = ", ".join(kind for kind, holds in kinds.items() if holds)
        return f"{labels}: {chain}" if labels else chain


class Judge(Entry):
    engine: JudgeEngine
    modality: Literal["text", "audio"] = "text"
    mode: Literal["compare", "score"] = "compare"
    pairs: list[tuple[str, str]] | None = None
    anchor: str | None = None
    variant_pairs: Literal["all", "baselines"] | list[tuple[str, str]] = []
    rubric: Rubric | None = None
    controls: bool = True
    echo_control: bool = True
    control_share: Annotated[float, Field(gt=0, le=1)] | None = None
    stop_early: str | None = None
    min_controls: Annotated[int, Field(ge=0)] = 20
    common_voice: bool = False
    hearing: bool = False
    # Of each set: this many pairs of tones, or these. None is every pair.
    tone_pairs: Count | Annotated[list[tuple[str, str]], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _setting_is_possible(self) -> Self:
        if self.pairs is not None and self.anchor:
            raise ValueError("has both pairs and anchor. Keep one.")
        hears = self.modality == "audio"
        if not hears and (self.ears or self.common_voice):
            raise ValueError('ears and common_voice are for speech. Set modality = "audio".')
        if hears and self.engine.SCORES_FIT and not self.ears:
            raise ValueError('cannot hear by itself. Add ears = "openai/whisper-small".')
        if self.tone_pairs and not self.hearing:
            raise ValueError("tone_pairs is for a judge of tone. Add hearing = true.")
        if self.mode == "score":
            self._refuse_what_compares()
        self._check_prompts(*(["score"] if self.mode == "score" else ["judge", "judge_tone"]))
        if (self.system or self.prompts) and self.is_baseline:
            raise ValueError("a baseline judge reads no prompt. Remove system and prompts.")
        self._refuse_misuse()
        return self

    def _refuse_what_compares(self) -> None:
        if self.is_baseline:
            raise ValueError('a baseline only compares. Remove mode = "score".')
        for key in ("pairs", "anchor", "variant_pairs", "stop_early", "common_voice", "hearing"):
            if getattr(self, key):
                raise ValueError(f"{key} is for a judge that compares. Remove it, or `mode`.")

    def use(self, name: str = "") -> Use:
        hears = self.modality == "audio" and not self.ears
        return super().use(name)._replace(is_judge=True, hears=hears)

    @property
    def speaks_through_tts(self) -> bool:
        return self.modality == "audio" and (self.controls or self.common_voice)

    @property
    def description(self) -> str:
        if self.ears:
            return f"{self.engine.description}, through a transcript by {self.ears.account}"
        return self.engine.description
