"""What a stage must say of itself. The grid, the plan, the tables and Dagster ask nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from emo_assets.calls.answers import Answers
from emo_assets.calls.state import State
from emo_assets.pipeline.memory import Memory
from emo_assets.pipeline.render.recordings import Recordings
from emo_assets.pool.clusters import clusters_of
from emo_assets.pool.tone_sets import ToneSets
from emo_assets.records import Dialogue, Media, Part, digest
from emo_assets.study.schema import Study

Row = dict[str, Any]
Details = Mapping[str, str | float | Media | Path | None]
STATE_COLUMNS = "status TEXT, cause TEXT, detail TEXT"


class Asset(NamedTuple):
    """Names an asset: a stage, for one task and one model or judge where it has them."""

    stage: str
    task: str = ""
    name: str = ""

    @property
    def path(self) -> list[str]:
        return [part for part in (self.stage, self.task, self.name) if part]

    @property
    def label(self) -> str:
        return "/".join(self.path)


POOL = Asset("sample_pool")


@dataclass(frozen=True)
class AssetSpec:
    asset: Asset
    description: str
    parents: Sequence[Asset]
    # The places in study.toml whose engines it may call, such as `models.alpha.ears`.
    entries: Sequence[str]
    # By a partition's variant: the other variants of its parents that it reads too.
    also_needs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Whether a partition may wait for its asset's other variants, so that a step does those too.
    takes_whole_dialogues: bool = False

    @property
    def is_rendering(self) -> bool:
        """What is made straight from the pool is every entry's input."""
        return POOL in self.parents


class Partition(NamedTuple):
    """One partition of one asset."""

    asset: Asset
    sample_id: str
    variant: str


class Probe(NamedTuple):
    """One thing that `emo try` proves."""

    # A model's or a judge's name, `tts` or `intelligibility`.
    entry: str
    about: str
    # Puts its calls to the answers, as `Stage.results` does.
    look: Callable[[], State]


class Result(Protocol):
    """One planned result. A partition holds any number of them."""

    @property
    def dialogue(self) -> Dialogue: ...

    @property
    def variant(self) -> str: ...

    @property
    def state(self) -> State: ...

    @property
    def facts(self) -> Sequence[object]:
        """The result as JSON values, with no path among them."""


ResultT = TypeVar("ResultT", bound=Result)
Value = TypeVar("Value")
StageT = TypeVar("StageT", bound="Stage")


class Materials:
    """What every stage works from: the study, its dialogues, the answers and the other stages."""

    def __init__(
        self, study: Study, dialogues: Sequence[Dialogue], categories: list[str], answers: Answers
    ) -> None:
        self.study = study
        self.dialogues = {dialogue.id: dialogue for dialogue in dialogues}
        self.categories = categories
        self.answers = answers
        self.store = answers.store
        self.recordings = Recordings(study, answers)
        self.tone_sets = ToneSets(study, dialogues, categories)
        self.memory = Memory()
        # What no answer changes, so that a forecast need not work it out again.
        self.constants: dict[Hashable, Any] = {}
        self._stages: dict[type, Any] = {}

    @cached_property
    def clusters(self) -> dict[str, str]:
        return clusters_of(self.study, self.dialogues.values(), self.recordings.sha256)

    def shown(self, dialogue: Dialogue, variant: str) -> Dialogue:
        """In the variant's language."""
        return dialogue.in_language(self.study.in_language_of(variant).wording.code)

    def options(self, variant: str) -> dict[str, str]:
        """What a classification chooses from, each with its name in the variant's language."""
        return self.study.category_names(variant, self.tone_sets.tones(variant) or self.categories)

    def constant(self, key: Hashable, work_out: Callable[[], Value]) -> Value:
        if key not in self.constants:
            self.constants[key] = work_out()
        return self.constants[key]

    def stage(self, kind: type[StageT]) -> StageT:
        if kind not in self._stages:
            self._stages[kind] = kind(self)
        return self._stages[kind]


class Stage(ABC, Generic[ResultT]):
    # The first part of its asset keys. Its rows are the table `raw.NAME`.
    name: ClassVar[str]
    columns: ClassVar[str]
    # A SELECT of the `result_key`s that the tables hold as done, for a stage worth warning about.
    published: ClassVar[str | None] = None
    # The stages that its rows come from when it has no asset of its own.
    also_reads: ClassVar[tuple[str, ...]] = ()

    def __init__(self, materials: Materials) -> None:
        self._materials = materials
        self._study = materials.study
        self._answers = materials.answers

    @classmethod
    @abstractmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]: ...

    @abstractmethod
    def results(
        self, asset: Asset, dialogue: Dialogue, variant: str, write: bool
    ) -> Sequence[ResultT]:
        """One partition's results, as the answers have them now. With `write`, files may be made.

        Every call is put to the answers here, and nowhere else. That is how a run learns what to
        ask, and how `emo plan`, walking the same code with imagined answers, learns it too.
        """

    def states(self, asset: Asset, dialogue: Dialogue, variant: str) -> Sequence[State]:
        """Those of `results`, in any order. A stage with very many may spare building them."""
        return [result.state for result in self.results(asset, dialogue, variant, write=False)]

    @abstractmethod
    def rows(self, results: Sequence[ResultT]) -> Iterator[Row]:
        """The whole study's results, as rows of `columns`."""

    @abstractmethod
    def details(self, results: Sequence[ResultT]) -> Details:
        """What the UI shows of one partition's results."""

    def result_key(self, result: ResultT) -> tuple[str, ...] | None:
        return None

    def notices(self, results: Iterable[ResultT]) -> Iterator[str]:
        """What to tell the user of the whole study's results, which may be read only once."""
        return iter(())

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
        """The fewest calls that prove its entries, once the stages before it have had theirs."""
        return iter(())


def is_settled(results: Sequence[Result]) -> bool:
    return all(result.state.settled for result in results)


def version_of(results: Sequence[Result]) -> str:
    """Changes when the results do, and not when the study folder moves."""
    return digest([(result.state.status, result.state.cause, result.facts) for result in results])


def content_of(part: Part | None) -> str | None:
    return part.sha256 if isinstance(part, Media) else part


def result_row(result: Result) -> Row:
    """The columns that every stage has."""
    row: Row = {
        "sample_id": result.dialogue.id,
        "variant": result.variant,
        "status": result.state.status,
    }
    return row | {"cause": result.state.cause, "detail": result.state.detail}
