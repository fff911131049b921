"""Thirty runs, each killed or interrupted at a seeded moment and then finished."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import Line, cost_of
from emo_assets_tests import interruption
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import EMO

TRIALS = 30


def measure(folder: Path) -> Iterator[Line]:
    with closing(Endpoint(latency=0.05)) as endpoint:
        undisturbed = interruption.study(folder / "undisturbed", endpoint)
        seconds = cost_of(EMO, "run", "--study", undisturbed.save()).seconds
        n_calls, results = endpoint.n_calls, undisturbed.results()
        repeats, n_equal = [], 0
        for seed in range(TRIALS):
            lab = interruption.study(folder / str(seed), endpoint)
            # Calls fill a small part of a run, so a third of the trials aim at one.
            repeats.append(interruption.trial(lab, seed, n_calls, seconds if seed % 3 else None))
            n_equal += lab.results() == results
    yield Line(
        f"{TRIALS} runs of {n_calls} calls, stopped by kill -9 or Ctrl-C",
        f"{n_equal} end with equal tables",
        "an undisturbed run",
        f"most calls repeated: {max(repeats[::2])} (kill -9), {max(repeats[1::2])} (Ctrl-C)",
        f"≤ {interruption.MOST_IN_FLIGHT} in flight",
    )
