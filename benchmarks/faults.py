"""Studies that are killed or interrupted at seeded moments, 200 times in all, and then finished."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from benchmarks.measure import Line, cost_of
from emo_assets_tests import interruption
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import EMO

INTERRUPTIONS = 200


def measure(folder: Path) -> Iterator[Line]:
    with closing(Endpoint(latency=0.05)) as endpoint:
        undisturbed = interruption.study(folder / "undisturbed", endpoint)
        endpoint.override = interruption.Unreliable()
        seconds = cost_of(EMO, "run", "--study", undisturbed.save()).seconds
        n_calls, results = endpoint.n_calls, undisturbed.main_tables()
        landed: list[interruption.Interruption] = []
        are_equal = []
        for seed in count():
            if len(landed) >= INTERRUPTIONS:
                break
            lab = interruption.study(folder / str(seed), endpoint)
            # Only a study's first run makes Dagster's database, so each begins with that.
            moments = [
                "start-up" if seed % 4 > 1 else "database",
                "call",
                "call",
                "call",
                "any time",
            ]
            landed += interruption.trial(lab, seed, n_calls, moments, seconds)
            are_equal.append(lab.main_tables() == results)
    moments_hit = ", ".join(f"{n} {m}" for m, n in Counter(i.moment for i in landed).items())
    killed, stopped, terminated = (
        max(i.n_lost for i in landed if i.signal == number) for number in interruption.SIGNALS
    )
    yield Line(
        f"{len(landed)} interruptions ({moments_hit}) of studies of {n_calls} calls",
        f"{sum(are_equal)} of {len(are_equal)} end with equal tables",
        "an undisturbed run",
        f"most calls repeated: {killed} (kill -9), {stopped} (Ctrl-C), {terminated} (SIGTERM)",
    )
