"""Makes one engine's calls, on as many threads as it allows."""

import queue
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from filelock import Timeout

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Call
from emo_assets.calls.lanes import Lanes, MeteredLanes
from emo_assets.calls.progress import Meter
from emo_assets.calls.stops import record_stop
from emo_assets.providers.base import Stopped
from emo_assets.providers.registry import open_provider
from emo_assets.records import Media
from emo_assets.study.engines import Local, Metered
from emo_assets.study.schema import Study


class Dispatch:
    def __init__(
        self, study: Study, answers: Answers, calls: Sequence[Call], cancel: threading.Event
    ) -> None:
        self._study = study
        self._answers = answers
        self._store = answers.store
        self._calls = calls
        self._cancel = cancel
        self._engine = calls[0].engine
        self._halt = threading.Event()
        self._finished: queue.SimpleQueue[Call | BaseException | None] = queue.SimpleQueue()
        self.stop: Stopped | None = None

    def run(self) -> Iterator[Call]:
        """Each call, once its answer or its failure is in the store."""
        # One process at a time works for an engine, so no request is ever made twice.
        lock = self._store.lock(self._engine.identity)
        while not self._cancel.is_set():
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                continue
            try:
                yield from self._run_locked()
            finally:
                lock.release()
            return

    def _run_locked(self) -> Iterator[Call]:
        self._store.refresh()
        open_calls = []
        is_whole = cache(self._store.hashes_right)
        for call in self._calls:
            if self._answers.is_back(call):
                yield call
            elif damaged := [
                media for media in call.request.media if not is_whole(media.path.name)
            ]:
                self._set_aside(call, damaged)
                yield call
            else:
                open_calls.append(call)
        if not open_calls:
            return
        tasks = " and ".join(dict.fromkeys(call.request.task for call in open_calls))
        meter = Meter(f"{open_calls[0].owner} ({tasks})", len(open_calls))
        lane_count = self._start_lanes(open_calls)
        error = None
        try:
            while lane_count:
                if self._cancel.is_set():
                    self._halt.set()
                try:
                    event = self._finished.get(timeout=0.2)
                except queue.Empty:
                    continue
                if isinstance(event, Call):
                    meter.tick()
                    yield event
                else:
                    lane_count -= 1
                    error = error or event
        finally:
            self._halt.set()
        if error:
            raise error
        if self.stop:
            record_stop(self._store, self._calls[0], self.stop)

    def _set_aside(self, call: Call, damaged: list[Media]) -> None:
        """An answer to a damaged file would be kept for ever as the answer to the sound one."""
        for media in damaged:
            self._store.set_aside(media.path.name)
        about: dict[str, Any] = {"key": call.key, "attempt": call.attempt, "owner": call.owner}
        detail = f"{damaged[0].path} was damaged, so it was not sent"
        self._store.add("error", **about, cause="damaged", detail=detail, rejected_with=None)

    def _start_lanes(self, calls: list[Call]) -> int:
        lanes: Lanes
        if isinstance(self._engine, Metered):
            limits = self._study.limits(self._engine)
            lanes = MeteredLanes(self._answers, calls, self._finished.put, limits, self._halt)
            most = self._engine.concurrency
        else:
            lanes = Lanes(self._answers, calls, self._finished.put)
            replicas = self._engine.replicas if isinstance(self._engine, Local) else 1
            most = min(replicas, len(self._study.gpus) or 1)
        count = min(most, len(lanes.todo))
        for _ in range(count):
            threading.Thread(target=self._lane, args=(lanes,), daemon=True).start()
        return count

    def _lane(self, lanes: Lanes) -> None:
        def is_needed() -> bool:
            return bool(lanes.todo) and not self._halt.is_set()

        error = None
        try:
            with open_provider(self._study, self._engine, self._halt, is_needed) as provider:
                while is_needed() and lanes.work_once(provider):
                    pass
        except Stopped as stop:
            if stop.cause not in ("interrupted", "not_needed"):
                self.stop = self.stop or stop
                # A lane that has been counted for a call is past every wait, and still makes it.
                self._halt.set()
        except BaseException as unexpected:
            # Above all a full disk: no further call may be paid for when it cannot be kept.
            error = unexpected
            self._halt.set()
        finally:
            self._finished.put(error)
