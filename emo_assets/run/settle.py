"""Works on a set of partitions until each is settled or can get no further."""

import queue
import threading
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing, suppress
from typing import TypeVar

from emo_assets.calls.call import Call
from emo_assets.calls.dispatch import Dispatch
from emo_assets.calls.state import State
from emo_assets.run.allotment import within_todays_share
from emo_assets.run.grid import Grid
from emo_assets.stages.stage import Cell, Slot

Item = TypeVar("Item", bound=Hashable)


def settle(
    grid: Grid,
    slots: Sequence[Slot],
    share_quota: bool = False,
    cancel: threading.Event | None = None,
) -> Iterator[tuple[Slot, Sequence[Cell]]]:
    """Each slot as soon as it settles.

    With `share_quota`, the slots are one part of a larger launch, and take only their part of
    the day's calls.
    """
    latest: dict[Slot, Sequence[Cell]] = {}

    def look(slot: Slot) -> list[State]:
        latest[slot] = grid.cells(slot, write=True)
        return [cell.state for cell in latest[slot]]

    with closing(work_on(grid, slots, look, share_quota, cancel)) as settled:
        for slot in settled:
            yield slot, latest.pop(slot)


def work_on(
    grid: Grid,
    items: Sequence[Item],
    look: Callable[[Item], Sequence[State]],
    share_quota: bool = False,
    cancel: threading.Event | None = None,
) -> Generator[Item, None, None]:
    """Each item once all that `look` finds is settled. The calls go on while the caller works."""
    results: queue.SimpleQueue[Item | BaseException | None] = queue.SimpleQueue()
    stop = cancel or threading.Event()

    def work() -> None:
        try:
            for item in _work_on(grid, items, look, share_quota, stop):
                results.put(item)
            results.put(None)
        except BaseException as error:
            results.put(error)
        finally:
            has_ended.set()

    has_ended = threading.Event()
    threading.Thread(target=work, daemon=True).start()
    try:
        while (result := results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            yield result
    finally:
        stop.set()
        # Replies on their way are paid for. One Ctrl-C can arrive twice: Dagster passes it on too.
        while not has_ended.is_set():
            with suppress(BaseException):
                has_ended.wait()


def _work_on(
    grid: Grid,
    items: Sequence[Item],
    look: Callable[[Item], Sequence[State]],
    share_quota: bool,
    cancel: threading.Event,
) -> Iterator[Item]:
    waiting: dict[Item, list[Call]] = {}
    tried: set[tuple[str, int]] = set()
    stopped: set[str] = set()

    def review(item: Item) -> Iterator[Item]:
        states = look(item)
        if all(state.settled for state in states):
            waiting.pop(item, None)
            yield item
        else:
            waiting[item] = [call for state in states for call in state.needs]

    for item in items:
        if cancel.is_set():
            return
        yield from review(item)
    while not cancel.is_set():
        wanted: dict[tuple[str, int], tuple[Call, list[Item]]] = {}
        for item, needs in waiting.items():
            for call in needs:
                if (call.key, call.attempt) not in tried and call.engine.identity not in stopped:
                    wanted.setdefault((call.key, call.attempt), (call, []))[1].append(item)
        if not wanted:
            return
        first = min((call for call, _ in wanted.values()), key=lambda call: call.phase)
        calls = [
            c for c, _ in wanted.values() if (c.phase, c.engine) == (first.phase, first.engine)
        ]
        tried.update((call.key, call.attempt) for call in calls)
        if share_quota and not (calls := within_todays_share(grid, calls)):
            continue
        dispatch = Dispatch(grid.study, grid.answers, calls, cancel)
        for call in dispatch.run():
            for item in dict.fromkeys(wanted[call.key, call.attempt][1]):
                # An item is looked at again only when the last of its calls has come back.
                if item in waiting and all(_is_back(grid, need, call) for need in waiting[item]):
                    yield from review(item)
        for item in list(waiting):
            yield from review(item)
        if dispatch.stop:
            stopped.add(first.engine.identity)


def _is_back(grid: Grid, need: Call, latest: Call) -> bool:
    return need.key == latest.key or (need.key, need.attempt) in grid.store.answers
