"""The loop of a step: look at what waits, make the calls that can be made, and look again."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from emo_assets.calls.call import Call, Phase
from emo_assets.calls.dispatch import Dispatch
from emo_assets.calls.state import State
from emo_assets.calls.trace import Attempt, Trace
from emo_assets.pipeline.allotment import Allotment
from emo_assets.pipeline.grid import Grid

Item = TypeVar("Item", bound=Hashable)

_POLL_SECONDS = 0.2
# Looking again at all that waits may take only this share of the time.
_SHARE_FOR_LOOKING = 0.25
# An engine that must load a model lets its calls gather for this long, while more are coming.
_GATHER_SECONDS = 60


@dataclass(frozen=True)
class Launch:
    """What a step knows of the run around it."""

    # Whether its partitions are one part of a larger launch, and take only their part of a quota.
    shares_quota: bool = False
    cancel: threading.Event = field(default_factory=threading.Event)
    # Whether a step above it is still at work, so that more of its partitions may become ready.
    is_fed: Callable[[], bool] = lambda: False


class Rounds(Generic[Item]):
    def __init__(self, grid: Grid, look: Callable[[Item], Sequence[State]], launch: Launch) -> None:
        self._grid, self._look, self._launch = grid, look, launch
        self._allotment = Allotment(grid)
        self._waiting: dict[Item, list[Call]] = {}
        self._missed: dict[Item, list[Attempt]] = {}
        self._tried: set[Attempt] = set()
        self._stopped: set[str] = set()
        self._dispatches: dict[tuple[str, Phase], Dispatch] = {}
        self._idle_since = time.monotonic()
        self._known = set(grid.store.answers)
        self._is_fed = False

    def run(self, items: Sequence[Item]) -> Iterator[Item]:
        """Each item as it settles."""
        store, cancel = self._grid.store, self._launch.cancel
        self._waiting = {item: [] for item in items}
        while self._waiting and not cancel.is_set():
            # Asked first: once it is false, the store has all that will come.
            is_fed, started, busy = self._launch.is_fed(), time.monotonic(), time.thread_time()
            self._is_fed = is_fed
            store.refresh()
            yield from self._review([i for i in self._waiting if not is_fed or self._has_news(i)])
            wanted = self._wanted()
            calls = self._next([call for call, _ in wanted.values()], is_fed)
            pause = max(_POLL_SECONDS, (time.thread_time() - busy) / _SHARE_FOR_LOOKING)
            if calls:
                yield from self._make(calls, wanted, is_fed)
            elif not wanted and not is_fed:
                break
            while self._launch.is_fed() and time.monotonic() < started + pause:
                if cancel.wait(_POLL_SECONDS / 2):
                    break
        for dispatch in self._dispatches.values():
            dispatch.meter.tell()
            dispatch.close()

    def _is_anothers(self, attempt: Attempt) -> bool:
        return self._is_fed and attempt not in self._known and attempt not in self._tried

    def _has_news(self, item: Item) -> bool:
        """Whether something has come that it was waiting for. The last round looks at all."""
        store = self._grid.store
        return item not in self._missed or any(
            (key, attempt) in store.answers or key in store.notes or key in store.errors
            for key, attempt in self._missed[item]
        )

    def _review(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if self._launch.cancel.is_set():
                return
            with self._grid.answers.tracer.tracing(Trace(self._is_anothers)) as trace:
                states = self._look(item)
            self._missed[item] = trace.missed
            if all(state.settled for state in states):
                del self._waiting[item], self._missed[item]
                yield item
            else:
                self._waiting[item] = [call for state in states for call in state.needs]

    def _wanted(self) -> dict[Attempt, tuple[Call, list[Item]]]:
        wanted: dict[Attempt, tuple[Call, list[Item]]] = {}
        for item, needs in self._waiting.items():
            for call in needs:
                attempt = call.key, call.attempt
                if attempt not in self._tried and call.engine.identity not in self._stopped:
                    wanted.setdefault(attempt, (call, []))[1].append(item)
        return wanted

    def _next(self, wanted: list[Call], is_fed: bool) -> list[Call]:
        """Those of the earliest phase and one engine that may be made now."""
        if not wanted:
            return []
        first = min(wanted, key=lambda call: call.phase)
        calls = [c for c in wanted if (c.phase, c.engine) == (first.phase, first.engine)]
        if is_fed:
            has_gathered = time.monotonic() - self._idle_since > _GATHER_SECONDS
            # While it would only wait for a device, more may come, and spare it a second load.
            is_worth_it = first.engine.STARTS_AT_ONCE or (
                has_gathered and first.engine.is_free(self._grid.study.site())
            )
            return self._allotment.safe_to_make(calls) if is_worth_it else []
        self._tried.update((call.key, call.attempt) for call in calls)
        return self._allotment.todays_share(calls) if self._launch.shares_quota else calls

    def _make(
        self, calls: list[Call], wanted: dict[Attempt, tuple[Call, list[Item]]], is_fed: bool
    ) -> Iterator[Item]:
        grid, first = self._grid, calls[0]
        self._tried.update((call.key, call.attempt) for call in calls)
        if not (dispatch := self._dispatches.get((first.entry, first.phase))):
            dispatch = Dispatch(grid.study, grid.answers, first, self._launch.cancel)
            self._dispatches[first.entry, first.phase] = dispatch
        for call in dispatch.run(calls):
            items = dict.fromkeys(wanted[call.key, call.attempt][1])
            yield from self._review(item for item in items if self._has_all_back(item, call))
        if dispatch.stop:
            self._stopped.add(first.engine.identity)
        if not is_fed:
            dispatch.meter.tell()
        self._idle_since = time.monotonic()

    def _has_all_back(self, item: Item, latest: Call) -> bool:
        answers = self._grid.store.answers
        return item in self._waiting and all(
            need.key == latest.key or (need.key, need.attempt) in answers
            for need in self._waiting[item]
        )
