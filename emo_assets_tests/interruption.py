"""Runs that are killed part way, against a server that fails as real ones do.

The tests and the benchmark share this.
"""

import json
import random
import signal
import threading
import time
from typing import NamedTuple

from emo_assets.store.store import Store
from emo_assets_tests import cases
from emo_assets_tests.fakes.endpoint import Response
from emo_assets_tests.lab import Lab, bundled_dialogues
from emo_assets_tests.servers import kill_group

CONCURRENCY = 3
# Each model and each judge has its own calls in flight, and at most three run at a time.
MOST_IN_FLIGHT = 3 * CONCURRENCY

SIGNALS = [signal.SIGKILL, signal.SIGINT, signal.SIGTERM]
# Far longer than any run here takes to end.
_HANG_SECONDS = 120


def _as_sent(case):
    """Under the name of the model that was asked for, whichever server it was taken from."""
    body = json.loads(json.dumps(case["body"]).replace("30s", "0.2s"))
    return Response(body | {"model": "planted"} if "model" in body else body, case["status"])


_SENT = {case["name"]: _as_sent(case) for case in cases.read("servers.jsonl")}
# Always the same for one request, so that every run must end with the same tables.
_OF_A_MODEL = [
    "think-in-reply",
    "think-no-opening",
    "think-only",
    "harmony",
    "budget-spent-thinking",
    "safety-finish",
    "filter-no-message",
    "moderation-403",
    "hidden-thinking-tokens",
]
_OF_A_JUDGE = ["draft-in-cut-think", "scores-per-reply"]
_PASSING = ["partial-then-error", "error-in-200", "retry-delay-in-body"]
_STOPPING = ["daily-error-in-200", "no-access-403"]


def study(folder, endpoint):
    lab = Lab(folder, endpoint)
    lab.pool = bundled_dialogues(6)
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "image-bare"]}
    for name in ("good", "weak"):
        lab.model(name, speaks=True, concurrency=CONCURRENCY)
    lab.judge("faithful", anchor="human", concurrency=CONCURRENCY)
    lab.judge("longer", modality="audio", concurrency=CONCURRENCY)
    return lab


class Unreliable:
    """An endpoint's override. Without a seed, only the faults that recur for their request."""

    def __init__(self, seed=None):
        self._chance = None if seed is None else random.Random(seed)
        self._lock = threading.Lock()
        # Replies that the product must keep, and so never ask for again.
        self.n_final = 0
        self.on_call = lambda: None

    def __call__(self, call):
        with self._lock:
            self.on_call()
            if self._chance and (luck := self._chance.random()) < 0.04:
                return _SENT[self._chance.choice(_STOPPING if luck < 0.003 else _PASSING)]
            self.n_final += 1
        faults = _OF_A_JUDGE if call.task == "judge" else _OF_A_MODEL
        draw = int(call.digest, 16) % (5 * len(faults))
        return _SENT[faults[draw]] if draw < len(faults) else None


class Interruption(NamedTuple):
    signal: int
    moment: str
    # Replies that were sent and not kept.
    n_lost: int


def _n_kept(lab):
    store = Store(lab.data)
    return len(store.answers) + sum(bool(error["rejected_with"]) for error in store.errors.values())


def interrupt(lab, server, number, moment, generator, seconds):
    """Signals the whole group, as a terminal does. None if the run ended before the moment."""
    unkept_before, struck = server.n_final - _n_kept(lab), threading.Event()
    with lab.start("run") as process:

        def strike():
            if process.poll() is None and not struck.is_set():
                struck.set()
                kill_group(process, number)

        if moment == "call":
            calls_left = iter(range(generator.randrange(40)))
            server.on_call = lambda: next(calls_left, None) is None and strike()
        else:
            while (
                moment == "database"
                and process.poll() is None
                and not (lab.data / "dagster" / "history").exists()
            ):
                time.sleep(0.002)
            time.sleep(
                generator.uniform(
                    0, {"start-up": seconds / 4, "database": 0.3}.get(moment, seconds)
                )
            )
            strike()
        try:
            process.communicate(timeout=_HANG_SECONDS)
        finally:
            kill_group(process)
    server.on_call = lambda: None
    # A request that was being read as its sender died is counted by now.
    time.sleep(0.1 + lab.endpoint.latency)
    n_lost = server.n_final - _n_kept(lab) - unkept_before
    return Interruption(number, moment, n_lost) if struck.is_set() else None


def trial(lab, seed, n_calls, moments, seconds=10):
    """Interrupts a study at each moment in turn, then finishes it."""
    generator = random.Random(seed)
    server = lab.endpoint.override = Unreliable(seed)
    landed = [
        interrupt(lab, server, SIGNALS[(seed + index) % 3], moment, generator, seconds)
        for index, moment in enumerate(moments)
    ]
    for _ in range(5):
        with lab.start("run") as process:
            said = process.communicate()[1]
        assert process.returncode in (0, 3) and "Traceback" not in said and "Error" not in said, (
            said
        )
        if process.returncode == 0:
            break
    landed = list(filter(None, landed))
    assert process.returncode == 0, said
    assert server.n_final == n_calls + sum(i.n_lost for i in landed), "a kept reply was asked again"
    for each in landed:
        assert each.n_lost <= (MOST_IN_FLIGHT if each.signal == signal.SIGKILL else 0), each
    return landed
