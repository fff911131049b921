"""Whether an engine may make one more call: its daily quota, its pace and its spending cap."""

import threading
import time
from contextlib import ExitStack

from emo_assets.calls.answers import Answers
from emo_assets.calls.spending import Ledger
from emo_assets.providers.base import Stopped
from emo_assets.providers.metered import Metered
from emo_assets.store.quota import Quota


class OutOfCalls(Stopped):
    """By our own count, which holds even though calls that were counted are still answered."""

    def __init__(self, quota: Quota) -> None:
        detail = f"its {quota.limits.daily_calls} calls for today are used"
        super().__init__("quota", detail, quota.next_reset())


class Budget:
    def __init__(
        self, answers: Answers, owner: str, limits: Metered, halt: threading.Event
    ) -> None:
        self._halt = halt
        self.quota = Quota(answers.store, limits)
        self._ledger = None if limits.spending_cap is None else Ledger(answers, owner, limits)
        self._resume_at = 0.0

    def hold_everyone(self, seconds: float) -> None:
        """Retry-After speaks for the endpoint, so every lane waits."""
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def wait(self, seconds: float) -> None:
        if self._halt.wait(max(0, seconds)):
            raise Stopped("interrupted")

    def begin_call(self) -> ExitStack:
        """Close what this returns once the call's answer, if it got one, is in the store."""
        while (left := self._resume_at - time.monotonic()) > 0:
            self.wait(left)
        self.wait(self.quota.seconds_until_turn())
        with ExitStack() as reserved:
            if self._ledger:
                reserved.enter_context(self._ledger.reserve(self._halt))
            if not self.quota.take():
                raise OutOfCalls(self.quota)
            return reserved.pop_all()
