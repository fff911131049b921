"""When to wait for an endpoint that fails, and when to stop its entry."""

import random
import threading
import time

from emo_assets.providers.base import CallFailed, Stopped

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
# Most limits are counted by the minute.
PATIENCE_SECONDS = 65
FAILURES_IN_A_ROW = 10


def backoff(retry: int) -> float:
    return min(LONGEST_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2**retry) * random.uniform(1, 1.5)


class Patience:
    """A rate limit speaks for the endpoint, not for one item, so all lanes share this."""

    def __init__(self, max_retries: int) -> None:
        self._max_retries = max_retries
        self._since = self._wait_ends = 0.0
        self._waits = 0
        self._counting = threading.Lock()

    @property
    def is_limited(self) -> bool:
        return self._waits > 0

    def answered(self) -> None:
        self._waits = 0

    def seconds_to_wait(self, failure: CallFailed) -> float:
        with self._counting:
            now = time.monotonic()
            # Requests that were sent together are refused together, and count once.
            if self.is_limited and now < self._wait_ends:
                return failure.retry_after or 0
            self._since = self._since if self.is_limited else now
            is_out_of_time = now - self._since >= PATIENCE_SECONDS or not self._max_retries
            if self._waits >= self._max_retries and is_out_of_time:
                raise Stopped("quota", f"still rate-limited after every retry ({failure})")
            wait = max(failure.retry_after or 0, backoff(min(self._waits, 10)))
            self._waits, self._wait_ends = self._waits + 1, now + wait
            return wait


def failing(last: object) -> Stopped:
    return Stopped("failing", f"{FAILURES_IN_A_ROW} calls in a row failed: {last}")


class Breaker:
    """Counts requests, retries included. The last one before it trips goes alone."""

    def __init__(self, is_rationed: bool) -> None:
        self.last_failure: CallFailed | None = None
        self._streak = 0
        self._in_flight = 0
        self._is_tripped = False
        # Scarce calls are not all sent at once to a server that has yet to answer one.
        self._is_wary = is_rationed
        self._changed = threading.Condition()

    def wait_for_room(self, alone: bool = False) -> bool:
        """Returns whether the next request is the last chance."""

        def has_room() -> bool:
            is_far_from_tripping = self._streak + self._in_flight < FAILURES_IN_A_ROW - 1
            return not self._in_flight or (
                not alone and (not self._is_wary or is_far_from_tripping)
            )

        with self._changed:
            self._changed.wait_for(has_room)
            if self._is_tripped:
                raise self.trip()
            return self._streak >= FAILURES_IN_A_ROW - 1

    def begin(self) -> None:
        with self._changed:
            self._in_flight += 1

    def end(self) -> None:
        with self._changed:
            self._in_flight -= 1
            self._changed.notify_all()

    def succeeded(self) -> None:
        with self._changed:
            self._streak, self._is_wary = 0, False

    def failed(self, failure: CallFailed) -> None:
        with self._changed:
            self._streak, self._is_wary, self.last_failure = self._streak + 1, True, failure

    def trip(self) -> Stopped:
        self._is_tripped = True
        return failing(self.last_failure)
