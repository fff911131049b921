"""Whether an engine may make one more call: its daily quota, its pace and its spending cap."""

import threading
import time

from emo_assets.calls.answers import Answers
from emo_assets.providers.base import Stopped
from emo_assets.records import Usage
from emo_assets.store.journal import Record
from emo_assets.store.quota import Quota
from emo_assets.study.engines import Engine, Metered


def account_of(engine: Engine) -> str:
    """What spending is summed over: the model's name, whatever its parameters were."""
    return getattr(engine, "model", None) or getattr(engine, "provider", engine.kind)


class OutOfCalls(Stopped):
    """By our own count, which holds even though calls that were counted are still answered."""

    def __init__(self, quota: Quota) -> None:
        detail = f"its {quota.limits.daily_calls} calls for today are used"
        super().__init__("quota", detail, quota.next_reset())


class Budget:
    def __init__(self, answers: Answers, limits: Metered, halt: threading.Event) -> None:
        self._answers = answers
        self._limits = limits
        self._halt = halt
        self.quota = Quota(answers.store, limits)
        self._resume_at = 0.0
        self._money = threading.Condition()
        self._spent = self._dearest = 0.0
        self._in_flight = 0
        self._is_blind = False
        if limits.spending_cap is not None:
            for record in list(answers.store.answers.values()):
                if record["account"] == account_of(limits):
                    self._count(answers.decoded(record).usage)
            self._is_blind = False

    def hold_everyone(self, seconds: float) -> None:
        """Retry-After speaks for the endpoint, so every lane waits."""
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def wait(self, seconds: float) -> None:
        if self._halt.wait(max(0, seconds)):
            raise Stopped("interrupted")

    def begin_call(self) -> None:
        while (left := self._resume_at - time.monotonic()) > 0:
            self.wait(left)
        self.wait(self.quota.seconds_until_turn())
        self._reserve_money()
        if not self.quota.take():
            self.end_call(None)
            raise OutOfCalls(self.quota)

    def end_call(self, record: Record | None) -> None:
        if self._limits.spending_cap is not None:
            with self._money:
                self._in_flight -= 1
                if record:
                    self._count(self._answers.decoded(record).usage)
                self._money.notify_all()

    def _count(self, usage: Usage) -> None:
        cost = self._limits.prices.of(usage) if self._limits.prices else 0
        self._is_blind = cost is None and not self._dearest
        # A call of unknown cost is taken to be as dear as any.
        self._spent += self._dearest if cost is None else cost
        self._dearest = max(self._dearest, cost or 0)

    def _reserve_money(self) -> None:
        """Each call in flight is taken to cost as much as the dearest so far."""
        if (cap := self._limits.spending_cap) is None:
            return

        def fits() -> bool:
            return self._spent + (self._in_flight + 1) * self._dearest <= cap + 1e-12 and cap > 0

        with self._money:
            self._money.wait_for(lambda: not self._in_flight or (self._dearest and fits()))
            if self._is_blind:
                detail = "the endpoint reports no tokens, so the cap needs prices.per_call"
                raise Stopped("spending_cap", detail)
            if not fits():
                detail = f"${self._spent:.2f} of ${cap:.2f} is spent. Raise spending_cap to go on."
                raise Stopped("spending_cap", detail)
            self._in_flight += 1
