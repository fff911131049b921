"""The ways to present a dialogue. Each is a source and steps, and may have a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from emo_assets.errors import suggest
from emo_assets.settings import Settings
from emo_assets.study.language import CODE
from emo_assets.study.steps import AnyStep, Draw, Speak, Step
from emo_assets.study.wording import check_prompts

# The sources that the pool gives. Any other source is a variant.
TURNS, SITUATION_AND_TURNS, RECORDINGS = "(turns)", "(situation and turns)", "(recordings)"
_ENDINGS = {"text": "txt", "image": "png", "audio": "wav"}


@dataclass(frozen=True)
class Variant:
    source: str
    steps: tuple[Step, ...]
    modality: str
    # Its files are named ID-SUFFIX.
    file_suffix: str
    # What it is paired with, and the `kind` of that contrast.
    baseline: str | None = None
    contrast: str | None = None
    shows_situation: bool = False
    # Whether it is or was speech, and whether the tone of that came from the gold label.
    was_spoken: bool = False
    emotional: bool = False
    prompts: Mapping[str, str] = field(default_factory=dict)
    shuffles_categories: bool = False
    # None: the study's. With the names that it gives the study's categories.
    language: str | None = None
    category_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_derived(self) -> bool:
        return self.contrast == "derived"

    @property
    def speaking(self) -> Speak | None:
        """Its first step, if that speaks the dialogue."""
        return self.steps[0] if self.steps and isinstance(self.steps[0], Speak) else None


RECORDED = "audio-recorded"
_NEUTRAL = Variant(TURNS, (Speak(),), "audio", "neutral.wav", was_spoken=True)
PRESETS = {
    "text-bare": Variant(TURNS, (), "text", "text.txt"),
    "text-ctx": Variant(
        SITUATION_AND_TURNS, (), "text", "text-ctx.txt", "text-bare", "context", True
    ),
    "image-bare": Variant(TURNS, (Draw(),), "image", "image.png"),
    "image-ctx": Variant(
        SITUATION_AND_TURNS, (Draw(),), "image", "image-ctx.png", "image-bare", "context", True
    ),
    "audio-neutral": _NEUTRAL,
    "audio-emotion": replace(
        _NEUTRAL,
        file_suffix="emotion.wav",
        baseline="audio-neutral",
        contrast="tone",
        emotional=True,
    ),
    RECORDED: Variant(RECORDINGS, (), "audio", "recorded.wav", was_spoken=True),
}
DEFAULT_VARIANTS = ["text-bare", "image-bare", "audio-neutral", "audio-emotion"]


class DerivedVariant(Settings):
    """A table [derived_variants.NAME]."""

    model_config = ConfigDict(serialize_by_alias=True)

    source: str = Field(alias="from")
    steps: list[AnyStep] = []
    prompts: dict[str, str] = {}
    shuffle_categories: bool = False
    language: Annotated[str, Field(pattern=rf"^{CODE}$|\.toml$")] | None = None
    categories: dict[str, str] = {}

    @model_validator(mode="after")
    def _differs_from_its_source(self) -> Self:
        if unknown := self.prompts.keys() - {"classify", "respond"}:
            raise ValueError(f"prompts.{min(unknown)} is unknown. Use classify or respond.")
        check_prompts(self.prompts)
        if not (self.steps or self.prompts or self.shuffle_categories or self.language):
            raise ValueError("is the same as its source. Add steps, prompts or a language.")
        if self.categories and not self.language:
            raise ValueError("categories names them in another language. Add `language`.")
        return self


def all_variants(derived: Mapping[str, DerivedVariant]) -> dict[str, Variant]:
    """The presets and these, each after its source."""
    variants = dict(PRESETS)
    for name, table in derived.items():
        if name in PRESETS or name == "audio":
            raise ValueError(f"derived_variants.{name}: that name is taken. Choose another.")
        if table.source not in PRESETS and table.source not in derived:
            fix = suggest(table.source, [*PRESETS, *derived])
            raise ValueError(f"derived_variants.{name}: there is no '{table.source}'. {fix}")
    sources = {name: [table.source] for name, table in derived.items()}
    try:
        order = list(TopologicalSorter(sources).static_order())
    except CycleError as error:
        raise ValueError(f"derived_variants.{error.args[1][0]}: it is its own source.") from None
    for name in order:
        if name in derived:
            variant = _derive(name, derived[name], variants[derived[name].source])
            if derived[name].language:
                variant = _translated(name, variant, derived[name], variants)
            _refuse_shared_files(name, variant, variants)
            variants[name] = variant
    return variants


def _derive(name: str, table: DerivedVariant, source: Variant) -> Variant:
    modality, was_spoken = source.modality, source.was_spoken
    for number, step in enumerate(table.steps, 1):
        place = f"derived_variants.{name}: step {number}, {step.kind},"
        if modality not in step.TAKES:
            raise ValueError(f"{place} takes {' or '.join(step.TAKES)}, and would get {modality}.")
        if isinstance(step, Speak) and (number > 1 or source.is_derived or source.shows_situation):
            raise ValueError(
                f"{place} speaks the dialogue anew, and would drop what came before it. "
                "Put it first, and take text-bare or a built-in audio variant as the source."
            )
        modality = step.GIVES or modality
        was_spoken = was_spoken or modality == "audio"
    return replace(
        source,
        source=table.source,
        steps=tuple(table.steps),
        modality=modality,
        file_suffix=f"{name}.{_ENDINGS[modality]}",
        baseline=table.source,
        contrast="derived",
        was_spoken=was_spoken,
        prompts={**source.prompts, **table.prompts},
        shuffles_categories=source.shuffles_categories or table.shuffle_categories,
    )


def _translated(
    name: str, variant: Variant, table: DerivedVariant, others: Mapping[str, Variant]
) -> Variant:
    """It takes every step of its sources again, from the pool's other side."""
    source, steps = variant.source, variant.steps
    while source in others and not (steps and isinstance(steps[0], Speak)):
        source, steps = others[source].source, others[source].steps + steps
    if source == RECORDINGS:
        raise ValueError(f"derived_variants.{name}: recordings have one language. Use a voice.")
    variant = replace(variant, source=source, steps=steps, prompts=table.prompts)
    return replace(variant, language=table.language, category_names=table.categories)


def _refuse_shared_files(name: str, variant: Variant, others: Mapping[str, Variant]) -> None:
    for other_name, other in others.items():
        if other.file_suffix.casefold() == variant.file_suffix.casefold():
            raise ValueError(
                f"derived_variants.{name}: its files would be those of {other_name}. Rename it."
            )
