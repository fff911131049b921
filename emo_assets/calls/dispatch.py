"""Makes one engine's calls, on as many threads as it allows."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import groupby

from filelock import Timeout

from emo_assets.calls.answers import Answers
from emo_assets.calls.budget import record_stop
from emo_assets.calls.call import Call
from emo_assets.calls.lanes import Lanes, MeteredLanes
from emo_assets.progress import Meter
from emo_assets.providers.base import Provider, Stopped
from emo_assets.providers.metered import Metered
from emo_assets.store.weights import folder_fingerprint
from emo_assets.study.schema import Study


class Dispatch:
    """For the calls of one entry, such as `first`. It may be run again as more become possible,
    and then remembers a streak of failures and a wait that the endpoint asked for.
    """

    def __init__(
        self, study: Study, answers: Answers, first: Call, cancel: threading.Event
    ) -> None:
        self._study = study
        self._answers = answers
        self._store = answers.store
        self._first = first
        self._cancel = cancel
        self._engine = engine = first.engine
        self._halt = threading.Event()
        self._site = replace(study.site(), halt=self._halt)
        self._finished: queue.SimpleQueue[Call | BaseException | None] = queue.SimpleQueue()
        self.meter = Meter(first.entry)
        self.stop: Stopped | None = None
        self._connected: list[Provider] = []
        self._lanes: Lanes
        if isinstance(engine, Metered):
            about = first.entry, study.limits(engine), self._halt
            self._lanes = MeteredLanes(answers, self._finished.put, *about)
        else:
            self._lanes = Lanes(answers, self._finished.put)

    def run(self, calls: Sequence[Call]) -> Iterator[Call]:
        """Each call, once its answer or its failure is in the store."""
        # One process at a time works for an engine, so no request is ever made twice.
        lock = self._store.lock(self._engine.identity)
        while not self._cancel.is_set():
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                continue
            try:
                yield from self._run_locked(calls)
            finally:
                lock.release()
            return

    def _run_locked(self, calls: Sequence[Call]) -> Iterator[Call]:
        self._store.refresh()
        open_calls = []
        for call in calls:
            if self._answers.is_back(call):
                yield call
            else:
                open_calls.append(call)
        if not open_calls:
            return
        study, engine, store = self._study, self._engine, self._store
        weights = folder_fingerprint(study, engine, store)
        if question := self._answers.provenance.question(self._first.entry, engine, weights):
            self.stop = Stopped("other_model", question)
            record_stop(store, self._first, self.stop)
            return
        store.open_for_answers()
        self._lanes.weights = cache(lambda: weights or engine.loaded_commit())
        self.meter.add(len(open_calls))
        self._halt.clear()
        self._lanes.todo = deque(batches(open_calls))
        lane_count = min(engine.most_lanes(self._site), len(self._lanes.todo))
        for _ in range(lane_count):
            threading.Thread(target=self._lane, args=(self._lanes,), daemon=True).start()
        error = None
        try:
            while lane_count:
                if self._cancel.is_set():
                    self._halt.set()
                try:
                    event = self._finished.get(timeout=0.2)
                except queue.Empty:
                    self.meter.wait()
                    continue
                if isinstance(event, Call):
                    self.meter.tick()
                    yield event
                else:
                    lane_count -= 1
                    error = error or event
        finally:
            self._halt.set()
        if error:
            raise error
        if self.stop:
            record_stop(self._store, self._first, self.stop)

    def close(self) -> None:
        while self._connected:
            self._connected.pop().close()

    @contextmanager
    def _provider(self, is_needed: Callable[[], bool]) -> Iterator[Provider]:
        """An endpoint's connections serve the next round too. A local model frees its device."""
        if not self._engine.STAYS_CONNECTED:
            with self._engine.open(self._site, is_needed) as provider:
                yield provider
            return
        try:
            provider = self._connected.pop()
        except IndexError:
            provider = self._engine.connect(self._site)
        try:
            yield provider
        finally:
            self._connected.append(provider)

    def _lane(self, lanes: Lanes) -> None:
        def is_needed() -> bool:
            return bool(lanes.todo) and not self._halt.is_set()

        error = None
        try:
            with self._provider(is_needed) as provider:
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


def batches(calls: list[Call]) -> Iterator[list[Call]]:
    """One engine's calls. Unless it takes several at once, they keep their order."""
    size = calls[0].engine.most_per_batch
    ordered = sorted(calls, key=_batch_order) if size > 1 else calls
    for _, alike in groupby(ordered, key=lambda call: _batch_order(call)[:2]):
        group = list(alike)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _batch_order(call: Call) -> tuple[str, int, str, float]:
    """Verdicts are sorted to share beginnings; everything else by length, to save padding."""
    request = call.request
    length = len(request.text) + sum(media.seconds or 0 for media in request.media)
    return request.task, len(request.media), request.text if request.task == "judge" else "", length
