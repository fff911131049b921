"""The one interface behind every model, judge, voice and pair of ears."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from emo_assets.records import Raw, Reply, Request


class CallFailed(Exception):
    """One call gave no answer.

    It is tried again by the next run. If `passing`, it is also tried again now, after a wait.
    If `rejected`, it is left alone until its settings change or the user asks for a retry.
    """

    def __init__(
        self,
        cause: str,
        detail: str = "",
        *,
        passing: bool = False,
        rejected: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail or cause)
        self.cause = cause
        self.passing = passing
        self.rejected = rejected
        self.retry_after = retry_after


class Stopped(Exception):
    """No call to this provider can succeed for now, so the rest are left pending."""

    def __init__(self, cause: str, detail: str = "", until: datetime | None = None) -> None:
        super().__init__(detail or cause)
        self.cause = cause
        self.until = until


CallOutcome = Reply | Raw | CallFailed


class Provider:
    """Made only when there is work, once for each concurrent lane: it needs no locks."""

    def __init__(self, params: dict[str, Any]) -> None:
        self.params = params

    def answer(self, request: Request) -> Reply | Raw:
        raise NotImplementedError

    def answer_batch(self, requests: Sequence[Request]) -> Iterator[tuple[int, CallOutcome]]:
        """Each request's index with its result, as soon as it is there."""
        for index, request in enumerate(requests):
            try:
                yield index, self.answer(request)
            except CallFailed as failure:
                yield index, failure

    def close(self) -> None:
        """Release whatever `__init__` acquired."""
