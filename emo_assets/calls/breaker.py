"""Stops an entry that fails at everything, before it has used the day's calls."""

import threading

from emo_assets.providers.base import CallFailed, Stopped

FAILURES_IN_A_ROW = 10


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
