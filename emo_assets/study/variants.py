"""The ways to present a dialogue. Each is a source and steps, and may have a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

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
    # Whether it comes from the pool's recordings, with no other voice in between.
    is_recorded: bool = False
    # Its name in study.toml. A crossed one stands there once, for a variant in each tone.
    family: str = ""
    tone: str | None = None

    @property
    def is_derived(self) -> bool:
        return self.contrast == "derived"

    @property
    def speaking(self) -> Speak | None:
        """Its first step, if that speaks the dialogue."""
        return self.steps[0] if self.steps and isinstance(self.steps[0], Speak) else None


RECORDED, CROSSED = "audio-recorded", "audio-crossed"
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
    RECORDED: Variant(RECORDINGS, (), "audio", "recorded.wav", was_spoken=True, is_recorded=True),
}
DEFAULT_VARIANTS = ["text-bare", "image-bare", "audio-neutral", "audio-emotion"]


class DerivedVariant(Settings):
    """A table [derived_variants.NAME]."""

    model_config = ConfigDict(serialize_by_alias=True)

    source: str = Field(alias="from")
    # What the report calls it.
    label: str | None = None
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


def all_variants(
    derived: Mapping[str, DerivedVariant], tones: Sequence[str] = ()
) -> dict[str, Variant]:
    """The presets, the crossed ones and these, each after its source."""
    presets = dict(PRESETS)
    if tones:
        presets[CROSSED] = replace(_NEUTRAL, file_suffix="crossed.wav", tone=tones[0])
    variants: dict[str, Variant] = {}
    for family, whole in _families(presets, derived).items():
        for name, variant in _members(family, whole, tones).items():
            _refuse_shared_files(name, variant, variants)
            variants[name] = variant
    return variants


def _members(family: str, whole: Variant, tones: Sequence[str]) -> dict[str, Variant]:
    """They are numbered, so that no name of a file gives its tone away."""
    if not whole.tone:
        return {family: replace(whole, family=family)}
    members = {}
    stem, _, ending = whole.file_suffix.rpartition(".")
    for number, tone in enumerate(tones, 1):
        members[f"{family}-{number}"] = replace(
            whole,
            source=whole.source if whole.source == TURNS else f"{whole.source}-{number}",
            baseline=whole.baseline and f"{whole.baseline}-{number}",
            file_suffix=f"{stem}-{number}.{ending}",
            family=family,
            tone=tone,
        )
    return members


def _families(
    presets: Mapping[str, Variant], derived: Mapping[str, DerivedVariant]
) -> dict[str, Variant]:
    variants = dict(presets)
    for name, table in derived.items():
        if name in presets or name in ("audio", CROSSED):
            raise ValueError(f"derived_variants.{name}: that name is taken. Choose another.")
        if table.source not in presets and table.source not in derived:
            fix = suggest(table.source, [*presets, *derived])
            fix = "Set crossed_tones." if table.source == CROSSED else fix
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
        is_recorded=source.is_recorded and not any(isinstance(s, Speak) for s in table.steps),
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
        if name == other_name or other.file_suffix.casefold() == variant.file_suffix.casefold():
            place = f"derived_variants.{variant.family}"
            raise ValueError(f"{place}: its files would be those of {other_name}. Rename it.")


def taking_part(table: Mapping[str, Any]) -> dict[str, Any]:
    """The keys `variants` and `hearing_only`, from study.toml as it is written.

    A derived variant takes part with its source. What is wrong is left to each key's own check.
    """
    derived, tones = table.get("derived_variants", {}), table.get("crossed_tones", [])
    listed = table.get("variants", [RECORDED] if table.get("same_words") else DEFAULT_VARIANTS)
    if not (isinstance(derived, dict) and isinstance(listed, list) and isinstance(tones, list)):
        return {}
    sources = {name: own.get("from") for name, own in derived.items() if isinstance(own, dict)}
    further = [RECORDED] if table.get("same_words") else []
    further += [CROSSED] if tones else []
    further += [name for pair in sources.items() for name in pair[::-1] if isinstance(name, str)]
    crossed = [CROSSED] if tones else []
    for family in crossed:
        crossed += [name for name in sources if sources[name] == family and name not in crossed]
    variants, hearing_only = [], []
    for family in [*listed, *(name for name in dict.fromkeys(further) if name not in listed)]:
        if family in crossed:
            members = [f"{family}-{number}" for number in range(1, len(tones) + 1)]
            hearing_only += [] if family in listed else members
            variants += members
        else:
            variants.append(family)
    return {"variants": variants, "hearing_only": hearing_only}
