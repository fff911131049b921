"""What a claim rests on. The gate reads it again under other assumptions, to see if it holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from emo_assets.stats.intervals import ALPHA, Rate, p_after_looks
from emo_assets.stats.outcomes import Outcomes, paired_difference
from emo_assets.tables.findings.evidence import Evidence, Row


class Reading(NamedTuple):
    value: float
    # The value if there were no effect.
    neutral: float
    p_value: float
    n_dialogues: int
    n_clusters: int
    interval: tuple[float, float] | None = None

    @property
    def way(self) -> int:
        """1 above neutral, -1 below it, and 0 on it."""
        distance = round(self.value - self.neutral, 9)
        return (distance > 0) - (distance < 0)


class Side(NamedTuple):
    outcomes: Outcomes
    # 1 if higher scores here raise the reading, -1 if they lower it, and 0 if neither.
    sign: int
    # Whose replies the scores are for, and whose against.
    names: tuple[str, str]


# One of the other readings that `Outcomes` offers.
Change = Callable[[Outcomes, int], Outcomes]


@dataclass
class Measurement:
    # Its judge, modality and axis, if it has a judge; its model, and its opponent if it has one.
    about: Row
    sides: Sequence[Side]
    read: Callable[..., Reading]
    # Each variant, with the one that it is set against.
    contrasted: Sequence[tuple[str, str]] = ()
    # The row of its pair in `stops`, if that may stop early.
    stop: Row | None = None

    @cached_property
    def reading(self) -> Reading:
        return self.read(*(side.outcomes for side in self.sides))

    def reread(self, change: Change, way: int = 1) -> Reading:
        """With the change made so that it raises the reading, or with `way` -1 lowers it."""
        changed = []
        for side in self.sides:
            changed.append(change(side.outcomes, way * side.sign) if side.sign else side.outcomes)
        return self.read(*changed)

    @property
    def outcomes(self) -> list[Outcomes]:
        """Those that move it."""
        return [side.outcomes for side in self.sides if side.sign]


def rate_reading(
    rate: Rate, n_dialogues: int, neutral: float = 0.5, look_alpha: float | None = None
) -> Reading:
    p = p_after_looks(rate.p_value(neutral), look_alpha)
    interval = rate.interval(look_alpha or ALPHA)
    return Reading(rate.value, neutral, p, n_dialogues, rate.n_clusters, interval)


def over_half(reading: Reading) -> Reading:
    """A win rate as its advantage over 0.5."""
    low, high = reading.interval or (0.5, 0.5)
    return reading._replace(value=reading.value - 0.5, neutral=0, interval=(low - 0.5, high - 0.5))


def win_rate(
    evidence: Evidence, about: Row, outcomes: Outcomes, names: tuple[str, str], subject: str = ""
) -> Measurement:
    """Of one model against another, or of a subject's reply under one variant against another."""
    pair = about | {"subject": subject, "model": names[0], "opponent": names[1]}
    stop = evidence.one("stops", pair, "judge", "modality", "subject", "model", "opponent")

    def read(own: Outcomes) -> Reading:
        return rate_reading(own.rate, own.n_dialogues, look_alpha=stop.get("look_alpha"))

    contrasted = [names] if subject else []
    return Measurement(about, [Side(outcomes, 1, names)], read, contrasted, stop or None)


def difference(
    about: Row, one: Side, other: Side, contrasted: Sequence[tuple[str, str]] = ()
) -> Measurement:
    """One side's score less the other's, paired by dialogue."""
    return Measurement(about, [one, other._replace(sign=-1)], _read_difference, contrasted)


def _read_difference(one: Outcomes, other: Outcomes) -> Reading:
    rate, n_dialogues = paired_difference(one, other)
    if not n_dialogues:
        return Reading(0, 0, 1, 0, 0)
    low, high = rate.interval()
    interval = 2 * low - 1, 2 * high - 1
    return Reading(2 * rate.value - 1, 0, rate.p_value(), n_dialogues, rate.n_clusters, interval)
