"""What a model has cost on one server, over every entry and process, and what is on its way."""

import threading
import uuid
from itertools import islice

from filelock import BaseFileLock, FileLock, Timeout

from emo_assets.calls.answers import Answers
from emo_assets.providers.base import Stopped
from emo_assets.records import digest
from emo_assets.store.journal import Record
from emo_assets.study.engines import Metered

_POLL_SECONDS = 0.02


def is_billed_to(record: Record, owner: str, engine: Metered) -> bool:
    """Whether an answer is on this entry's bill. Another server's model of that name is not."""
    if record["account"] != engine.account:
        return False
    was_priced, is_own = record["prices"] is not None, record["owner"] == owner
    if record.get("host") is None:
        return was_priced or is_own
    return record["host"] == engine.host or (was_priced and is_own)


class Ledger:
    """The journal says what is spent. A call on its way holds a lock, which dies with its maker."""

    def __init__(self, answers: Answers, owner: str, limits: Metered) -> None:
        self._answers, self._owner, self._limits = answers, owner, limits
        self._name = f"bill-{digest(limits.account, limits.host)}"
        self._folder = answers.store.root.parent / "locks" / self._name
        self._n_read = 0
        self._spent = self._dearest = 0.0
        self._n_unpriced = 0
        self._n_unpriced_before: int | None = None

    def reserve(self, halt: threading.Event) -> BaseFileLock:
        """Each call on its way is taken to cost as much as the dearest so far."""
        cap = self._limits.spending_cap or 0
        while True:
            with self._answers.store.lock(self._name):
                # In this order, a call that ends meanwhile is counted twice, and not never.
                on_their_way = self._count_reservations()
                self._read_journal()
                spent = self._spent + self._n_unpriced * self._dearest
                fits = cap > 0 and spent + (on_their_way + 1) * self._dearest <= cap + 1e-12
                if not on_their_way:
                    self._stop_unless(fits, spent, cap)
                if not on_their_way or (fits and self._dearest):
                    reservation = FileLock(self._folder / uuid.uuid4().hex, thread_local=False)
                    reservation.acquire()
                    return reservation
            if halt.wait(_POLL_SECONDS):
                raise Stopped("interrupted")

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
        for path in self._folder.glob("[!.]*"):
            try:
                with FileLock(path).acquire(blocking=False):
                    path.unlink(missing_ok=True)
            except Timeout:
                count += 1
        return count

    def _read_journal(self) -> None:
        self._answers.store.refresh()
        records = list(self._answers.store.answers.values())
        for record in islice(records, self._n_read, None):
            if self._limits.prices and is_billed_to(record, self._owner, self._limits):
                cost = self._limits.prices.of(self._answers.decoded(record).usage)
                self._n_unpriced += cost is None
                self._spent += cost or 0
                self._dearest = max(self._dearest, cost or 0)
        self._n_read = len(records)
