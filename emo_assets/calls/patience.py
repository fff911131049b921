"""How long to bear with an endpoint that says "too many requests"."""

import random
import threading
import time

from emo_assets.providers.base import CallFailed, Stopped

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
# Most limits are counted by the minute.
PATIENCE_SECONDS = 65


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
