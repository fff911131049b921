"""Works on a set of partitions until each is settled or can get no further."""

import queue
import threading
from collections.abc import Iterator, Sequence

from emo_assets.calls.call import Call
from emo_assets.calls.dispatch import Dispatch
from emo_assets.run.allotment import within_todays_share
from emo_assets.run.grid import Grid
from emo_assets.stages.stage import Cell, Slot, is_settled

# After Ctrl-C, replies that are already paid for get this long to arrive.
GRACE_SECONDS = 30

Settled = tuple[Slot, Sequence[Cell]]


def settle(grid: Grid, slots: Sequence[Slot], share_quota: bool = False) -> Iterator[Settled]:
    """Each slot as soon as it settles. The calls go on while the caller records it.

    With `share_quota`, the slots are one part of a larger launch, and take only their part of
    the day's calls.
    """
    results: queue.SimpleQueue[Settled | BaseException | None] = queue.SimpleQueue()
    cancel = threading.Event()

    def work() -> None:
        try:
            for settled in _settle(grid, slots, share_quota, cancel):
                results.put(settled)
            results.put(None)
        except BaseException as error:
            results.put(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        while (result := results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            yield result
    finally:
        cancel.set()
        thread.join(GRACE_SECONDS)


def _settle(
    grid: Grid, slots: Sequence[Slot], share_quota: bool, cancel: threading.Event
) -> Iterator[Settled]:
    waiting: dict[Slot, list[Call]] = {}
    tried: set[tuple[str, int]] = set()
    stopped: set[str] = set()

    def review(slot: Slot) -> Iterator[Settled]:
        cells = grid.cells(slot, write=True)
        if is_settled(cells):
            waiting.pop(slot, None)
            yield slot, cells
        else:
            waiting[slot] = [call for cell in cells for call in cell.state.needs]

    for slot in slots:
        if cancel.is_set():
            return
        yield from review(slot)
    while not cancel.is_set():
        wanted: dict[tuple[str, int], tuple[Call, list[Slot]]] = {}
        for slot, needs in waiting.items():
            for call in needs:
                if (call.key, call.attempt) not in tried and call.engine.identity not in stopped:
                    wanted.setdefault((call.key, call.attempt), (call, []))[1].append(slot)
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
            for slot in dict.fromkeys(wanted[call.key, call.attempt][1]):
                # A slot is looked at again only when the last of its calls has come back.
                if slot in waiting and all(_is_back(grid, need, call) for need in waiting[slot]):
                    yield from review(slot)
        for slot in list(waiting):
            yield from review(slot)
        if dispatch.stop:
            stopped.add(first.engine.identity)


def _is_back(grid: Grid, need: Call, latest: Call) -> bool:
    return need.key == latest.key or (need.key, need.attempt) in grid.store.answers
