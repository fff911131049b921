"""What one thread of a dispatch does: take the next call, make it, store it. This is the only
retry layer.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace

from emo_assets.calls.answers import Answers, is_written_reply, setup_of
from emo_assets.calls.budget import Budget
from emo_assets.calls.call import Call
from emo_assets.calls.retry import FAILURES_IN_A_ROW, Breaker, Patience, backoff, failing
from emo_assets.calls.spending import LOST_REPLIES, on_the_bill
from emo_assets.calls.state import OK
from emo_assets.providers.base import CallFailed, CallOutcome, Provider, Stopped
from emo_assets.providers.decoding import encode, served_model
from emo_assets.providers.http_errors import LONGEST_WAIT_SECONDS, after_waiting
from emo_assets.providers.metered import Metered
from emo_assets.records import Reply, Request
from emo_assets.settings import DEFAULTS_VERSION
from emo_assets.store.files import sha256_of
from emo_assets.store.journal import Record

# Before the last chance, a server in trouble gets as long as this many retries would give it.
_RETRIES_OF_GRACE = 4
_NEVER_REACHED_THE_MODEL = ("unreachable", "storage", "bad_key", "proxy", "certificate", "moved")


class Lanes:
    """The calls of an engine that costs nothing, shared by all its threads."""

    def __init__(self, answers: Answers, finished: Callable[[Call], None]) -> None:
        self.todo: deque[list[Call]] = deque()
        # Says which weights a local model has loaded.
        self.weights: Callable[[], str | None] = lambda: None
        self._is_counted = False
        self._answers = answers
        self._store = answers.store
        self._finished = finished
        self._failures_in_a_row = 0

    def work_once(self, provider: Provider) -> bool:
        """Returns False when nothing was left to take."""
        try:
            batch = list(filter(self._is_intact, self.todo.popleft()))
        except IndexError:
            return False
        if not batch:
            return True
        started = time.monotonic()
        for index, result in provider.answer_batch([self._logged(call) for call in batch]):
            if not isinstance(result, CallFailed):
                self._failures_in_a_row = 0
            # An item that is too long, or known to fail, says nothing about the others.
            elif result.cause != "too_long" and batch[index].key not in self._store.errors:
                self._failures_in_a_row += 1
            self._keep(batch[index], result, started)
            if self._failures_in_a_row >= FAILURES_IN_A_ROW:
                raise failing(result)
        return True

    def _is_intact(self, call: Call) -> bool:
        """An answer to an altered file would be kept for ever as the answer to the right one.

        This is asked at the last moment, since a user may edit a file in artifacts/ at any time.
        """
        self._store.check_in_place()
        damaged = [m for m in call.request.media if sha256_of(m.path) != m.sha256]
        for media in damaged:
            self._store.set_aside(f"{media.sha256}{media.path.suffix}")
        if damaged:
            about: Record = {"key": call.key, "attempt": call.attempt, "owner": call.entry}
            detail = f"{damaged[0].path} was damaged or changed, so it was not sent"
            self._store.add("error", **about, cause="damaged", detail=detail, rejected_with=None)
            self._finished(call)
        return not damaged

    def _logged(self, call: Call) -> Request:
        """The request to send. The attempt number gives a local model another seed."""
        self._answers.log_request(call)
        if not call.attempt:
            return call.request
        return replace(call.request, options={**call.request.options, "attempt": call.attempt})

    def _keep(self, call: Call, result: CallOutcome, started: float) -> None:
        about: Record = self._about(call) | {"attempt": call.attempt}
        about["seconds"] = round(time.monotonic() - started, 3)
        if isinstance(result, CallFailed):
            setup = setup_of(call.engine) if result.rejected else None
            about |= {"cause": result.cause, "detail": str(result), "rejected_with": setup}
            self._store.add("error", **about)
            self._finished(call)
            return
        raw = encode(result) if isinstance(result, Reply) else result
        about |= {"engine": call.engine.identity, "defaults": DEFAULTS_VERSION}
        self._store.add_answer(raw, **about, served=served_model(raw) or self.weights())
        self._finished(call)
        provenance = self._answers.provenance
        if provenance.is_another_models(call, self._store.answers[call.key, call.attempt]):
            raise Stopped("other_model", provenance.question(call.entry, call.engine) or "")

    def _about(self, call: Call) -> Record:
        about: Record = {"key": call.key, "task": call.request.task, "is_counted": self._is_counted}
        return about | on_the_bill(call.entry, call.engine)


class MeteredLanes(Lanes):
    """The calls of an endpoint: each request is budgeted, and a passing failure is retried."""

    def __init__(
        self,
        answers: Answers,
        finished: Callable[[Call], None],
        entry: str,
        limits: Metered,
        halt: threading.Event,
    ) -> None:
        super().__init__(answers, finished)
        self._breaker = Breaker(is_rationed=limits.daily_calls is not None)
        self._budget = Budget(answers, entry, limits, halt)
        self._is_counted = limits.daily_calls is not None
        self._has_been_of_use = False
        self._max_retries = limits.max_retries
        self._patience = Patience(limits.max_retries)
        self._retries: Counter[str] = Counter()
        self._taking_turns = threading.Lock()

    def work_once(self, provider: Provider) -> bool:
        # Taken and counted as one act, or a later call could get the day's last place.
        with self._taking_turns:
            is_last_chance = self._breaker.wait_for_room(alone=self._patience.is_limited)
            try:
                call = self._take_a_far_call() if is_last_chance else self.todo.popleft()[0]
            except IndexError:
                return False
            if not self._is_intact(call):
                return True
            reserved = self._budget.begin_call()
            self._breaker.begin()
        started = time.monotonic()
        try:
            result = self._request(provider, call)
            if not isinstance(result, CallFailed):
                self._keep(call, result, started)
                self._patience.answered()
                self._weigh_answer(call, is_last_chance)
                return True
            self._honour_retry_after(result)
            if result.cause == "rate_limited":
                self._budget.hold_everyone(self._patience.seconds_to_wait(result))
            elif not self._is_worth_a_retry(call, result, is_last_chance, started):
                return True
        finally:
            reserved.close()
            self._breaker.end()
        if result.cause != "rate_limited":
            self._budget.wait(backoff(self._retries[call.key]) if result.retry_after is None else 0)
            self._retries[call.key] += 1
        with self._taking_turns:
            self.todo.appendleft([call])
        return True

    def _weigh_answer(self, call: Call, is_last_chance: bool) -> None:
        """Until an entry has given one answer that is of use, an unusable one is a failure."""
        _, best = self._answers.best_of().get(call.entry, (call, None))
        if not self._has_been_of_use and best is not OK and call.fault:
            record = self._store.answers[call.key, call.attempt]
            answer = self._answers.readings.decoded(record, call.engine.bare_sample_rate)
            if (cause := call.fault(answer)) and not is_written_reply(call, answer):
                self._breaker.failed(CallFailed(cause, f"no answer is of use ({cause})"))
                if is_last_chance:
                    raise self._breaker.trip()
                return
        self._has_been_of_use = True
        self._breaker.succeeded()

    def _take_a_far_call(self) -> Call:
        """One dialogue can fail many calls in a row, so the last chance goes to another."""
        fresh = [batch for batch in self.todo if batch[0].key not in self._store.errors]
        batch = (fresh or self.todo)[-1]
        self.todo.remove(batch)
        if self._breaker.last_failure and self._breaker.last_failure.passing:
            self._budget.wait(backoff(_RETRIES_OF_GRACE))
        return batch[0]

    def _request(self, provider: Provider, call: Call) -> CallOutcome:
        request = self._logged(call)
        try:
            return provider.answer(request)
        except (CallFailed, Stopped) as failure:
            if failure.cause in (*_NEVER_REACHED_THE_MODEL, "too_long"):
                self._budget.quota.give_back()
            else:
                is_paid = failure.cause in LOST_REPLIES
                self._store.add("miss", is_paid, **self._about(call), cause=failure.cause)
            if isinstance(failure, Stopped):
                raise
            return failure
        except Exception as error:
            return CallFailed("provider_error", f"{type(error).__name__}: {error}")

    def _is_worth_a_retry(
        self, call: Call, failure: CallFailed, is_last_chance: bool, started: float
    ) -> bool:
        """If not, the failure is stored, or stops the entry when it is no fault of the item."""
        has_retries = failure.passing and self._retries[call.key] < self._max_retries
        if failure.cause in _NEVER_REACHED_THE_MODEL:
            if not has_retries:
                raise Stopped(failure.cause, f"{failure}. Check that its server is running.")
        elif failure.cause == "too_long":
            self._keep(call, failure, started)
        else:
            self._breaker.failed(failure)
            if is_last_chance or not has_retries:
                self._keep(call, failure, started)
            if is_last_chance:
                raise self._breaker.trip()
        return has_retries

    def _honour_retry_after(self, failure: CallFailed) -> None:
        if (asked := failure.retry_after or 0) > LONGEST_WAIT_SECONDS:
            detail = f"the endpoint asks for a long wait ({failure})"
            raise Stopped("quota", detail, after_waiting(asked))
        self._budget.hold_everyone(asked)
