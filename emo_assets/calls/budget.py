"""Whether an entry may make one more call, and the record of why it stopped."""

import threading
import time
from contextlib import ExitStack
from datetime import datetime

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Call
from emo_assets.calls.spending import Ledger
from emo_assets.progress import say
from emo_assets.providers.base import Stopped
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import Metered
from emo_assets.store.journal import Record
from emo_assets.store.quota import Quota
from emo_assets.store.store import Store


class OutOfCalls(Stopped):
    """By our own count, which holds even though calls that were counted are still answered."""

    def __init__(self, quota: Quota) -> None:
        detail = f"its {quota.limits.daily_calls} calls for today are used"
        super().__init__("quota", detail, quota.next_reset())


class Budget:
    def __init__(
        self, answers: Answers, entry: str, limits: Metered, halt: threading.Event
    ) -> None:
        self._halt = halt
        self.quota = Quota(answers.store, limits)
        self._ledger = None if limits.spending_cap is None else Ledger(answers, entry, limits)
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


def record_stop(store: Store, call: Call, stop: Stopped) -> None:
    until = stop.until and stop.until.isoformat(timespec="minutes")
    why: Record = {"cause": stop.cause, "detail": str(stop), "until": until}
    why["is_counted"] = isinstance(stop, OutOfCalls)
    store.add("stop", owner=call.entry, settings=call.engine.digest_of_settings(), **why)
    say(f"{call.entry} stopped: {stop}")


def standing_stop(store: Store, entry: str, engine: Engine) -> Record | None:
    """Its last stop, unless that time has passed, it was edited, or it has answered since."""
    own = (stop for stop in store.stops if stop["owner"] == entry)
    stop = max(own, key=lambda stop: stop["at"], default=None)
    if not stop or stop["settings"] != engine.digest_of_settings():
        return None
    if stop["until"] and datetime.fromisoformat(stop["until"]).timestamp() <= time.time():
        return None
    if stop.get("is_counted"):
        return stop
    later = (answer for answer in list(store.answers.values()) if answer["at"] > stop["at"])
    return None if any(answer["owner"] == entry for answer in later) else stop


def stop_notice(stop: Record) -> str:
    notice = f"{stop['owner']} stopped ({stop['cause']}): {stop['detail'].rstrip('.')}."
    if stop["until"]:
        notice += f" Come back after {datetime.fromisoformat(stop['until']):%Y-%m-%d %H:%M %Z}."
    elif stop["cause"] == "quota":
        notice += " Come back when its quota has reset; the endpoint did not say when."
    return notice
