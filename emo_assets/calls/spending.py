"""What a model has cost on one server, over every entry and process, and what is on its way."""

import threading
import uuid
from contextlib import ExitStack

from filelock import FileLock, Timeout

from emo_assets.calls.answers import Answers
from emo_assets.providers.base import Stopped
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import Metered, Prices
from emo_assets.records import digest
from emo_assets.store.journal import Record

_POLL_SECONDS = 0.02
# The server may well have done this work, and billed it.
LOST_REPLIES = ("timeout", "cut_stream", "too_large", "killed")


def on_the_bill(entry: str, engine: Engine) -> Record:
    """What a record of a request says of whose it is."""
    prices = getattr(engine, "prices", None)
    about = {"owner": entry, "account": engine.account, "host": engine.host}
    return about | {"prices": prices and prices.model_dump(exclude_defaults=True)}


def is_billed_to(record: Record, entry: str, engine: Metered) -> bool:
    """Whether an answer is on this entry's bill. Another server's model of that name is not."""
    is_priced_own = record["prices"] is not None and record["owner"] == entry
    return record["account"] == engine.account and (record["host"] == engine.host or is_priced_own)


class Ledger:
    """The journal says what is spent. A call on its way holds a lock, which dies with its maker."""

    def __init__(self, answers: Answers, entry: str, limits: Metered) -> None:
        self._answers, self._entry, self._limits = answers, entry, limits
        self._name = f"bill-{digest(limits.account, limits.host)}"
        self._folder = answers.store.root.parent / "locks" / self._name
        self._prices = limits.prices or Prices()
        self._n_read = 0
        self._spent = self._dearest = 0.0
        self._n_unpriced = 0
        self._n_unpriced_before: int | None = None

    def reserve(self, halt: threading.Event) -> ExitStack:
        """A call may begin if it would fit at the dearest price so far, even were each call on its
        way to cost the most that one can. So only the last call can pass the cap.
        """
        cap = self._limits.spending_cap or 0
        while True:
            with self._answers.store.lock(self._name):
                # In this order, a call that ends meanwhile is counted twice, and not never.
                on_their_way = self._count_reservations()
                self._read_journal()
                spent = self._spent + self._n_unpriced * self._dearest + self._cost_of_lost_calls()
                at_risk = on_their_way * max(self._dearest, self._prices.most_per_call)
                next_call = self._dearest or self._prices.per_call
                fits = cap > spent and spent + at_risk + next_call <= cap + 1e-12
                if not on_their_way:
                    self._stop_unless(fits, spent, cap)
                if not on_their_way or (fits and self._dearest):
                    return self._reservation()
            if halt.wait(_POLL_SECONDS):
                raise Stopped("interrupted")

    def _reservation(self) -> ExitStack:
        """A file that stands for the call, and a lock that says whether its maker is alive."""
        call, held = self._folder / f"{uuid.uuid4().hex}.call", ExitStack()
        held.callback(call.with_suffix(".lock").unlink, missing_ok=True)
        held.enter_context(FileLock(call.with_suffix(".lock"), thread_local=False))
        call.touch()
        held.callback(call.unlink, missing_ok=True)
        return held

    def _cost_of_lost_calls(self) -> float:
        lost = (miss for miss in self._answers.store.misses if miss["cause"] in LOST_REPLIES)
        count = sum(is_billed_to(miss, self._entry, self._limits) for miss in lost)
        return count * self._prices.of_lost_call(self._dearest)

    def _stop_unless(self, fits: bool, spent: float, cap: float) -> None:
        if self._n_unpriced_before is None:
            self._n_unpriced_before = self._n_unpriced
        if self._n_unpriced > self._n_unpriced_before and not self._dearest:
            detail = "the endpoint reports no tokens, so the cap needs prices.per_call"
            raise Stopped("spending_cap", detail)
        if not fits:
            detail = f"${spent:.2f} of ${cap:.2f} is spent. Raise spending_cap to go on."
            raise Stopped("spending_cap", detail)

    def _count_reservations(self) -> int:
        count = 0
        for call in self._folder.glob("*.call"):
            try:
                with FileLock(lock := call.with_suffix(".lock")).acquire(blocking=False):
                    if call.exists():
                        bill = on_the_bill(self._entry, self._limits)
                        self._answers.store.add("miss", key="", task="", cause="killed", **bill)
                        call.unlink()
                lock.unlink(missing_ok=True)
            except Timeout:
                count += 1
        return count

    def _read_journal(self) -> None:
        self._answers.store.refresh()
        for record in self._answers.store.answer_log[self._n_read :]:
            self._n_read += 1
            if is_billed_to(record, self._entry, self._limits):
                cost = self._prices.of(self._answers.readings.decoded(record).usage)
                self._n_unpriced += cost is None
                self._spent += cost or 0
                self._dearest = max(self._dearest, cost or 0)
