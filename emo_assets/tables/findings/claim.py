"""Something that the results might show, and what the gate made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from emo_assets.stats.intervals import ALPHA
from emo_assets.tables.findings.evidence import Row
from emo_assets.tables.findings.measurement import Measurement

UNDECIDED = "cannot tell"


class Statements(NamedTuple):
    better: str
    worse: str
    # As it follows "we cannot tell".
    question: str


def comparing(before: str, after: str) -> Statements:
    """From the words on either side of "better", such as "alpha is" and "than beta"."""
    question = f"whether {before} better or worse {after}"
    return Statements(f"{before} better {after}", f"{before} worse {after}", question)


class Doubt(NamedTuple):
    """What one rule has against a claim, in whole sentences."""

    rule: str
    why: str
    remedy: str


@dataclass
class Claim:
    kind: str
    about: Row
    # The first is the one that its direction is read from.
    measurements: Sequence[Measurement]
    # Its sentence is these three: "OPENING, STATEMENT: FIGURES."
    opening: str
    statements: Statements
    figures: str
    p_value: float
    cautions: list[str] = field(default_factory=list)
    # A further sentence, for when nothing withholds it and it still cannot be told.
    if_undecided: str = ""

    # The rest is the gate's to fill in.
    p_adjusted: float = 1
    # The p-value that it must beat if nothing else in the study is decided.
    alpha: float = ALPHA
    n_family: int = 1
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def passes_its_test(self) -> bool:
        return self.p_adjusted < ALPHA

    @property
    def is_decided(self) -> bool:
        return self.passes_its_test and not self.doubts

    @property
    def verdict(self) -> str:
        if not self.is_decided:
            return UNDECIDED
        return "better" if self.measurements[0].reading.way > 0 else "worse"
