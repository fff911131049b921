"""Makes one engine's calls and stores each reply at once. This is the only retry layer."""

import queue
import random
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby

from filelock import Timeout

from emo_assets.providers.base import CallFailed, Provider, Result, Stopped
from emo_assets.providers.decoding import encode
from emo_assets.providers.registry import open_provider
from emo_assets.records import Reply, Request
from emo_assets.steps.answers import Answers, setup_of
from emo_assets.steps.budget import Budget, account_of
from emo_assets.steps.cells import Call
from emo_assets.steps.progress import Meter, say
from emo_assets.store.journal import Record
from emo_assets.study.engines import Local, Metered
from emo_assets.study.schema import Study

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 300
# This many new failures in a row mean a broken set-up, which must not eat a day's quota.
FAILURES_IN_A_ROW = 10
_NEVER_REACHED_THE_MODEL = ("unreachable", "storage", "bad_key")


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
        self._owner = calls[0].owner
        self._halt = threading.Event()
        self._taking_turns = threading.Lock()
        self._todo: deque[list[Call]] = deque()
        self._finished: queue.SimpleQueue[Call | BaseException | None] = queue.SimpleQueue()
        self.stop: Stopped | None = None
        self._failures_in_a_row = 0
        self._budget: Budget | None = None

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
        for call in self._calls:
            if (call.key, call.attempt) in self._store.answers:
                yield call
            else:
                open_calls.append(call)
        if not open_calls:
            return
        lane_count = self._queue(open_calls)
        tasks = " and ".join(dict.fromkeys(call.request.task for call in open_calls))
        meter = Meter(f"{self._owner} ({tasks})", len(open_calls))
        for _ in range(lane_count):
            threading.Thread(target=self._lane, daemon=True).start()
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
            record_stop(self._answers, self._calls[0], self.stop)

    def _queue(self, calls: list[Call]) -> int:
        lanes = 1
        if isinstance(self._engine, Metered):
            self._budget = Budget(self._answers, self._study.limits(self._engine), self._halt)
            lanes = self._engine.concurrency
        elif isinstance(self._engine, Local):
            lanes = min(self._engine.replicas, len(self._study.gpus) or 1)
        self._todo.extend(batches(calls))
        return min(lanes, len(self._todo))

    def _lane(self) -> None:
        def still_needed() -> bool:
            return bool(self._todo) and not self._halt.is_set()

        error = None
        try:
            with open_provider(self._study, self._engine, self._halt, still_needed) as provider:
                while not self._halt.is_set() and (batch := self._next_batch()):
                    if self._budget:
                        self._metered(provider, self._budget, batch[0])
                    else:
                        for index, result in provider.answer_batch([_sent(c) for c in batch]):
                            self._keep(batch[index], result)
        except Stopped as stop:
            if stop.cause not in ("interrupted", "not_needed"):
                self.stop = self.stop or stop
                # Lanes that hold one of the day's last calls must still make it.
                if not stop.until:
                    self._halt.set()
                self._todo.clear()
        except BaseException as unexpected:
            # Above all a full disk: no further call may be paid for when it cannot be kept.
            error = unexpected
            self._halt.set()
        finally:
            self._finished.put(error)

    def _next_batch(self) -> list[Call] | None:
        # Taken and counted as one act, or a later call could get the day's last place.
        with self._taking_turns:
            try:
                batch = self._todo.popleft()
            except IndexError:
                return None
            if self._budget:
                self._budget.begin_call()
            return batch

    def _metered(self, provider: Provider, budget: Budget, call: Call) -> None:
        assert isinstance(self._engine, Metered)
        for retry in range(self._engine.max_retries + 1):
            if retry:
                budget.begin_call()
            record = None
            try:
                result = _answer(provider, budget, _sent(call))
                is_last = retry == self._engine.max_retries
                if not isinstance(result, CallFailed) or not result.passing or is_last:
                    _stop_if_lasting(result)
                    record = self._keep(call, result)
                    return
            finally:
                budget.end_call(record)
            if (asked := result.retry_after) is not None:
                if asked > LONGEST_RETRY_AFTER_SECONDS:
                    until = datetime.now().astimezone() + timedelta(seconds=min(asked, 1e8))
                    self._halt.set()
                    raise Stopped("quota", f"the endpoint asks for a long wait ({result})", until)
                budget.hold_everyone(asked)
            else:
                backoff = min(LONGEST_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2**retry)
                budget.wait(backoff * random.uniform(1, 1.5))

    def _keep(self, call: Call, result: Result) -> Record | None:
        about: Record = {"key": call.key, "attempt": call.attempt, "owner": call.owner}
        if isinstance(result, CallFailed):
            self._failures_in_a_row += call.key not in self._store.errors
            setup = setup_of(call.engine) if result.rejected else None
            detail = str(result)
            self._store.add(
                "error", **about, cause=result.cause, detail=detail, rejected_with=setup
            )
            self._finished.put(call)
            if self._failures_in_a_row >= FAILURES_IN_A_ROW:
                raise Stopped("failing", f"{FAILURES_IN_A_ROW} calls in a row failed: {detail}")
            return None
        prices = getattr(call.engine, "prices", None)
        self._store.add_answer(
            encode(result) if isinstance(result, Reply) else result,
            **about,
            task=call.request.task,
            account=account_of(call.engine),
            prices=prices and prices.model_dump(exclude_defaults=True),
        )
        self._failures_in_a_row = 0
        self._finished.put(call)
        return self._store.answers[call.key, call.attempt]


def record_stop(answers: Answers, call: Call, stop: Stopped) -> None:
    until = stop.until and stop.until.isoformat(timespec="minutes")
    why: Record = {"cause": stop.cause, "detail": str(stop), "until": until}
    answers.store.add("stop", owner=call.owner, settings=call.engine.settings_digest, **why)
    say(f"{call.owner} stopped: {stop}")


def _answer(provider: Provider, budget: Budget, request: Request) -> Result:
    try:
        return provider.answer(request)
    except (CallFailed, Stopped) as failure:
        if failure.cause in _NEVER_REACHED_THE_MODEL:
            budget.quota.give_back()
        if isinstance(failure, Stopped):
            raise
        return failure
    except Exception as error:
        return CallFailed("provider_error", f"{type(error).__name__}: {error}")


def _stop_if_lasting(result: Result) -> None:
    """A failure that outlived its retries and is no fault of the item."""
    if isinstance(result, CallFailed) and result.cause == "rate_limited":
        raise Stopped("quota", f"still rate-limited after every retry ({result})")
    if isinstance(result, CallFailed) and result.cause in _NEVER_REACHED_THE_MODEL:
        raise Stopped(result.cause, f"{result}. Check that its server is running.")


def _sent(call: Call) -> Request:
    """The attempt number gives a local model another seed."""
    if not call.attempt:
        return call.request
    return replace(call.request, options={**call.request.options, "attempt": call.attempt})


def batches(calls: list[Call]) -> Iterator[list[Call]]:
    """One engine's calls. Unless it takes several at once, they keep their order."""
    size = calls[0].engine.batch_size if isinstance(calls[0].engine, Local) else 1
    ordered = sorted(calls, key=_batch_order) if size > 1 else calls
    for _, alike in groupby(ordered, key=lambda call: _batch_order(call)[:2]):
        group = list(alike)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _batch_order(call: Call) -> tuple[str, int, str, float]:
    """Verdicts are sorted to share beginnings; everything else by length, to save padding."""
    request = call.request
    length = len(request.text) + sum(media.seconds or 0 for media in request.media)
    return request.task, len(request.media), request.text if request.task == "judge" else "", length
