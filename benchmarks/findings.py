"""How often the findings are wrong when nothing is there, and right when something is."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measure import Line
from emo_assets.stats.intervals import wilson
from emo_assets_tests.tables.simulation import false_findings, planned_power, true_findings

NULL_STUDIES = 1_000
PLANTED_STUDIES = 300
SIZED_STUDIES = 100


def measure(folder: Path) -> Iterator[Line]:
    at_the_end, on_any_day = false_findings(range(NULL_STUDIES))
    for when, count in (("at the end", at_the_end), ("on any of eight days", on_any_day)):
        work = f"No true effect: some finding is decided {when}"
        yield share_line(work, count, NULL_STUDIES)
    # At 1, all of a dialogue's eight verdicts are one, as if the study had a single variant.
    for correlation in (0.2, 0.5, 0.8, 1):
        count = true_findings(range(PLANTED_STUDIES), correlation)
        work = f"A true win rate of 0.75 is decided, at a correlation of {correlation}"
        yield share_line(work, count, PLANTED_STUDIES)


def planned(folder: Path) -> Iterator[Line]:
    """Studies of the size that `emo plan --detect 0.6` gives."""
    for correlation, n_pilot in ((1, 0), (0.2, 20), (0.5, 20), (0.8, 20)):
        count, sizes = planned_power(range(SIZED_STUDIES), 0.6, correlation, n_pilot)
        work = (
            f"A pilot of {n_pilot}, a correlation of {correlation}: {median(sizes):.0f} dialogues"
        )
        yield share_line(work, count, SIZED_STUDIES)


def share_line(work: str, count: int, n_studies: int) -> Line:
    low, high = wilson(share := count / n_studies, n_studies, 1.96)
    result = f"{share:.1%} ({low:.1%} to {high:.1%})"
    return Line(work, f"{count:.0f} of {n_studies:,} studies", result=result)
