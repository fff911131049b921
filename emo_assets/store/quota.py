"""The count of calls that an endpoint has had today, shared by every process."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from emo_assets.providers.metered import Metered
from emo_assets.store.files import read_json, write_atomically
from emo_assets.store.store import Store

_KEPT_MINUTES = 2 * 24 * 60


class Quota:
    """Calls are counted by the minute, so a corrected reset time recounts them rightly."""

    def __init__(self, store: Store, limits: Metered) -> None:
        self._store = store
        self.limits = limits
        self._path = store.root / "quota" / f"{limits.quota_key}.json"

    def last_reset(self) -> datetime:
        zone = ZoneInfo(self.limits.quota_zone)
        now = datetime.fromtimestamp(time.time(), zone)
        reset = datetime.combine(now.date(), self.limits.quota_reset, zone)
        return reset if reset <= now else reset - timedelta(days=1)

    def next_reset(self) -> datetime:
        return self.last_reset() + timedelta(days=1)

    def remaining(self) -> int | None:
        if self.limits.daily_calls is None:
            return None
        first_minute = self.last_reset().timestamp() // 60
        used = sum(n for minute, n in self._read()["calls"].items() if int(minute) >= first_minute)
        used += sum(at // 60 >= first_minute for at in self._uncounted)
        return max(0, self.limits.daily_calls - used)

    @cached_property
    def _uncounted(self) -> list[float]:
        """When its model was sent a request while it had no `daily_calls`, and so kept no count."""
        server = self.limits.account, self.limits.host
        requests = self._store.answer_log + self._store.misses
        free = (record for record in requests if record.get("is_counted") is False)
        return [record["at"] for record in free if (record["account"], record["host"]) == server]

    def take(self) -> bool:
        """Count a call before it is made, so that a crash can only overcount."""
        if self.limits.daily_calls is None:
            return True
        with self._ledger() as ledger:
            if not self.remaining():
                return False
            self._count(ledger, 1)
            return True

    def give_back(self) -> None:
        """Uncount a call that never reached the model."""
        if self.limits.daily_calls is not None:
            with self._ledger() as ledger:
                self._count(ledger, -1)

    def seconds_until_turn(self) -> float:
        """Book the next free moment under `requests_per_minute`."""
        if self.limits.requests_per_minute is None:
            return 0
        with self._ledger() as ledger:
            now, spacing = time.time(), 60 / self.limits.requests_per_minute
            # If the clock was set back since the last booking, the bookings go back with it.
            booked_at = ledger.get("booked_at", ledger["next_turn"] - spacing)
            turn = max(now, ledger["next_turn"] - max(0, booked_at - now))
            ledger |= {"next_turn": turn + spacing, "booked_at": now}
            return turn - now

    def _count(self, ledger: dict[str, Any], change: int) -> None:
        now = int(time.time() // 60)
        calls = {m: n for m, n in ledger["calls"].items() if int(m) > now - _KEPT_MINUTES}
        ledger["calls"] = calls | {str(now): calls.get(str(now), 0) + change}

    def _read(self) -> dict[str, Any]:
        if not self._path.exists():
            return {"calls": {}, "next_turn": 0}
        return read_json(self._path)

    @contextmanager
    def _ledger(self) -> Iterator[dict[str, Any]]:
        with self._store.lock(f"quota-{self.limits.quota_key}"):
            ledger = self._read()
            yield ledger
            write_atomically(self._path, json.dumps(ledger).encode())
