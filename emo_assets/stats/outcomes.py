"""One comparison's scores, unit by unit, with what is known of the units that have none."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from emo_assets.stats.intervals import Rate

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Outcomes:
    """Each array has a value for each unit. intermediate/outcomes.sql says what they hold."""

    dialogue: Codes
    cluster: Codes
    variant: NDArray[np.str_]
    answered: Floats
    counted: Floats
    low: Floats
    high: Floats
    lean: Floats
    n_verdicts: Floats
    forfeits: Floats
    opponent_forfeits: Floats
    model_length: Floats
    opponent_length: Floats

    @classmethod
    def by_group(
        cls, frame: pd.DataFrame, keys: Sequence[str]
    ) -> Iterator[tuple[tuple[Any, ...], "Outcomes"]]:
        """Those of one frame share their codes for dialogues. An empty key is ""."""
        arrays: dict[str, Any] = {
            "dialogue": pd.factorize(frame["sample_id"])[0],
            "cluster": pd.factorize(frame["cluster"])[0],
            "variant": frame["variant"].fillna("").to_numpy(str),
        }
        for name in (field.name for field in fields(cls) if field.name not in arrays):
            arrays[name] = frame[name].to_numpy(float) if name in frame else np.zeros(len(frame))
        whole = cls(**arrays)
        for key, rows in frame[list(keys)].fillna("").groupby(list(keys)).indices.items():
            yield key, whole._take(rows)

    def _take(self, index: Any) -> "Outcomes":
        return Outcomes(*(getattr(self, field.name)[index] for field in fields(self)))

    def under(self, variants: Collection[str]) -> "Outcomes":
        return self._take(np.isin(self.variant, list(variants)))

    def flipped(self) -> "Outcomes":
        """From the opponent's side."""
        return replace(
            self,
            answered=1 - self.answered,
            counted=1 - self.counted,
            low=1 - self.high,
            high=1 - self.low,
            lean=-self.lean,
            forfeits=self.opponent_forfeits,
            opponent_forfeits=self.forfeits,
            model_length=self.opponent_length,
            opponent_length=self.model_length,
        )

    @cached_property
    def rate(self) -> Rate:
        return Rate.of(self.counted, self.cluster)

    @property
    def n_dialogues(self) -> int:
        return len(np.unique(self.dialogue[~np.isnan(self.counted)]))

    @cached_property
    def variants(self) -> frozenset[str]:
        """Those that have a score."""
        return frozenset(self.variant[~np.isnan(self.counted)].tolist())

    @property
    def has_answers(self) -> bool:
        return not np.isnan(self.answered).all()

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.any(self.high > self.low))

    @cached_property
    def has_forfeits(self) -> bool:
        return bool(self.forfeits.any() or self.opponent_forfeits.any())

    @property
    def has_pending(self) -> bool:
        return bool(np.isnan(self.low).any())

    @property
    def n_one_order(self) -> int:
        return int(np.count_nonzero(self.lean))

    @cached_property
    def order_excess(self) -> float:
        """How far a judge that goes by position could move the rate. 0 for a coin's imbalance."""
        excess = abs(self.lean.sum())
        if excess <= 2 * math.sqrt(self.n_one_order):
            return 0
        return float(excess / 2 / np.count_nonzero(~np.isnan(self.counted)))

    # Each of these gives the scores under another reading. `way` is 1 to raise them, -1 to lower.

    def with_gaps_moved(self, way: int) -> "Outcomes":
        return replace(self, counted=self.high if way > 0 else self.low)

    def with_order_excess_moved(self, way: int) -> "Outcomes":
        return replace(self, counted=self.counted + way * self.order_excess)

    def without_forfeits(self, way: int) -> "Outcomes":
        return replace(self, counted=self.answered)

    def by_dialogue(self) -> tuple[Codes, Codes, Floats]:
        """Each dialogue that has a score, its cluster, and its mean."""
        is_scored = ~np.isnan(self.counted)
        dialogues, firsts, places = np.unique(
            self.dialogue[is_scored], return_index=True, return_inverse=True
        )
        means = np.bincount(places, self.counted[is_scored]) / np.bincount(places)
        return dialogues, self.cluster[is_scored][firsts], means

    def shared_with(self, other: "Outcomes") -> "Outcomes":
        """The units that the other has too."""
        is_shared = np.zeros(len(self.dialogue), bool)
        for variant in set(self.variant.tolist()):
            theirs = other.dialogue[(other.variant == variant) & ~np.isnan(other.low)]
            is_shared |= (self.variant == variant) & np.isin(self.dialogue, theirs)
        return self._take(is_shared)


def paired_difference(one: Outcomes, other: Outcomes) -> tuple[Rate, int]:
    """Of the dialogues that both have, on a scale where 0.5 is no difference; and how many."""
    (dialogues, clusters, ours), (their_dialogues, _, theirs) = (
        one.by_dialogue(),
        other.by_dialogue(),
    )
    _, own, their = np.intersect1d(dialogues, their_dialogues, True, return_indices=True)
    return Rate.of((ours[own] - theirs[their] + 1) / 2, clusters[own]), len(own)
