"""Runs that are killed part way. The tests and the benchmark share this."""

import random
import signal
import time

from emo_assets.store.store import Store
from emo_assets_tests.lab import Lab, bundled_dialogues
from emo_assets_tests.servers import kill_group

CONCURRENCY = 3
# Each model and each judge has its own calls in flight, and two of them run at a time.
MOST_IN_FLIGHT = 2 * CONCURRENCY


def study(folder, endpoint):
    lab = Lab(folder, endpoint)
    lab.pool = bundled_dialogues(6)
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "image-bare"]}
    for name in ("good", "weak"):
        lab.model(name, speaks=True, concurrency=CONCURRENCY)
    lab.judge("faithful", anchor="human", concurrency=CONCURRENCY)
    lab.judge("longer", modality="audio", concurrency=CONCURRENCY)
    return lab


def interrupt_at_a_call(lab, process, number, which):
    """Signal the whole group, as a terminal does, while the endpoint holds that call."""
    remaining = [which]

    def strike(call):
        remaining[0] -= 1
        if remaining[0] == 0:
            kill_group(process, number)

    lab.endpoint.override = strike


def trial(lab, seed, n_calls, seconds=None):
    """Interrupt a run, then finish it. Returns how many calls were made twice.

    The moment is a random call, or with `seconds` a random time within them.
    """
    generator = random.Random(seed)
    number = [signal.SIGKILL, signal.SIGINT][seed % 2]
    lab.endpoint.take()
    with lab.start("run") as process:
        if seconds:
            time.sleep(generator.uniform(0, seconds))
            kill_group(process, number)
        else:
            interrupt_at_a_call(lab, process, number, generator.randrange(1, n_calls))
        process.communicate()
    lab.endpoint.override = lambda call: None
    before, stored = lab.endpoint.take(), len(Store(lab.data).answers)
    assert seconds or process.returncode in (3, -signal.SIGKILL)
    lab.emo("run")
    after = lab.endpoint.take()
    assert len(after) == n_calls - stored, "a stored answer was lost or asked for again"
    repeats = len(before) + len(after) - n_calls
    assert 0 <= repeats <= MOST_IN_FLIGHT
    return repeats
