"""What each rater gets: a seeded draw. Each task has its own kind."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

from emo_assets.errors import InputError
from emo_assets.people.ballots import Ballot
from emo_assets.pipeline.grid import Grid
from emo_assets.records import Dialogue, digest
from emo_assets.study.wording import Axis

DEFAULT_ITEMS = 50
MOST_CHECKS = 3
ATTENTION_CHECKS = {"text": "mismatch", "audio": "degraded"}


@dataclass(frozen=True)
class Wishes:
    """The options of `emo listen`."""

    modality: str | None = None
    # How many items each rater gets.
    pairs: int | None = None
    # The share of those that every rater sees.
    overlap: float | None = None
    variants: Sequence[str] | None = None


class Draw(ABC):
    """A rater's items depend only on the raters before, so more raters can follow at any time."""

    TASK: ClassVar[str]
    # The study's task that it needs.
    NEEDS: ClassVar[str] = "respond"
    MODALITIES: ClassVar[tuple[str, ...]] = ("audio", "text")
    CHOICES: ClassVar[Sequence[str]] = ()

    def __init__(self, grid: Grid, wishes: Wishes) -> None:
        self.grid, self.usual_raters = grid, 3
        self._random = random.Random(grid.study.seed)
        self._seats: list[list[Ballot]] = []
        if self.NEEDS not in grid.study.tasks:
            other = "compare" if self.NEEDS == "classify" else "label"
            fix = f'Use --task {other}, or add "{self.NEEDS}" to tasks.'
            raise InputError(f"{grid.study.file}: --task {self.TASK} has nothing to rate. {fix}")
        if wishes.modality and wishes.modality not in self.MODALITIES:
            raise InputError("--modality: a reply is text or audio. Use --task label for pictures.")
        for modality in [wishes.modality] if wishes.modality else self.MODALITIES:
            self.modality: str = modality
            self.wishes = self._with_earlier(wishes)
            if found := self._ballots():
                break
        else:
            fix = "Run `emo run` first" + (", or check the options." if wishes != Wishes() else ".")
            raise InputError(f"{grid.study.file}: there is nothing to {self.TASK} yet. {fix}")
        self.by_key = {ballot.key: ballot for ballot in found}
        given = asdict(self.wishes)
        grid.store.derive(self._wishes_key, lambda: given, holds=lambda kept: kept == given)

    @abstractmethod
    def _ballots(self) -> Sequence[Ballot]:
        """All that there is to rate in its modality."""

    @abstractmethod
    def _next_seat(self) -> list[Ballot]: ...

    @abstractmethod
    def describe(self) -> Iterator[str]: ...

    def seat(self, number: int) -> list[Ballot]:
        """For the rater of this number, from 0, in the order of showing."""
        while len(self._seats) <= number:
            self._random.shuffle(own := self._next_seat())
            self._seats.append(own)
        return self._seats[number]

    @property
    def rubric(self) -> dict[str, Axis]:
        axes = self.grid.study.rubric_axes()
        return {name: axis for name, axis in axes.items() if getattr(axis, self.modality)}

    @property
    def axes(self) -> dict[str, str]:
        """Each with its wording for the page."""
        return {name: a.for_raters or getattr(a, self.modality) for name, a in self.rubric.items()}

    def asked(self) -> dict[str, Any]:
        """For the page. An item may have its own in their place."""
        return {"axes": list(self.axes.items()), "choices": self.CHOICES}

    @property
    def _can_check(self) -> bool:
        return any(ATTENTION_CHECKS[self.modality] in own.detects for own in self.rubric.values())

    def _wanted(self, variants: Sequence[str]) -> list[str]:
        """Those that --variant names, or else these."""
        chosen = self.wishes.variants
        return (
            [own for name in chosen for own in self.grid.study.members(name)]
            if chosen
            else [*variants]
        )

    def _off_topic(self, dialogues: Sequence[Dialogue]) -> Iterator[str | None]:
        """For each, another dialogue's opening. A reply seen twice would give `human` away."""
        others = [own for own in self.grid.dialogues.values() if own.turns[0].text]
        self._random.shuffle(others)
        for dialogue in dialogues:
            fitting = [own for own in others if own.turns[0].text != dialogue.turns[0].text]
            stranger = min(fitting, key=lambda own: own.category == dialogue.category, default=None)
            others = [own for own in others if own is not stranger]
            yield stranger.turns[0].text if stranger else None

    @property
    def _wishes_key(self) -> str:
        return digest("wishes", self.TASK, self.modality)

    def _with_earlier(self, wishes: Wishes) -> Wishes:
        """An option that is left out keeps its last value, so that raters go on where they were."""
        earlier = self.grid.store.notes.get(self._wishes_key, {})
        kept = {name: value for name, value in earlier.items() if getattr(wishes, name) is None}
        return replace(wishes, **kept)
