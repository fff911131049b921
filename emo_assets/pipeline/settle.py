"""Works on a set of partitions until each is settled or can get no further."""

import queue
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from emo_assets.calls.state import State
from emo_assets.pipeline.exchanges import Exchange, Witness
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.rounds import Item, Launch, Rounds
from emo_assets.pipeline.stage import Partition, Result


def settle(
    grid: Grid, partitions: Sequence[Partition], launch: Launch | None = None
) -> Iterator[tuple[Partition, Sequence[Result], list[Exchange]]]:
    """Each partition as soon as it settles, with the calls behind it."""
    latest: dict[Partition, tuple[Sequence[Result], list[Exchange]]] = {}
    witness = Witness(grid)
    grid.take_in_recordings(partition.sample_id for partition in partitions)

    def look(partition: Partition) -> list[State]:
        results, _ = latest[partition] = witness.look(partition, write=True)
        return [result.state for result in results]

    wanted, whole = set(partitions), {a.asset for a in grid.specs if a.takes_whole_dialogues}
    widened = (
        partition._replace(variant=variant)
        for partition in partitions
        for variant in (grid.study.variants if partition.asset in whole else [partition.variant])
    )
    with closing(work_on(grid, list(dict.fromkeys(widened)), look, launch)) as settled:
        for partition in settled:
            found = latest.pop(partition)
            if partition in wanted:
                yield partition, *found


def work_on(
    grid: Grid,
    items: Sequence[Item],
    look: Callable[[Item], Sequence[State]],
    launch: Launch | None = None,
) -> Generator[Item, None, None]:
    """Each item once all that `look` finds is settled. The calls go on while the caller works."""
    grid.refuse_unasked_calls()
    results: queue.SimpleQueue[Item | BaseException | None] = queue.SimpleQueue()
    launch = launch or Launch()
    rounds = Rounds(grid, look, launch)

    def work() -> None:
        try:
            for item in rounds.run(items):
                results.put(item)
            results.put(None)
        except BaseException as error:
            results.put(error)
        finally:
            has_ended.set()

    has_ended = threading.Event()
    with _one_interrupt():
        threading.Thread(target=work, daemon=True).start()
        try:
            while (result := results.get()) is not None:
                if isinstance(result, BaseException):
                    raise result
                yield result
        finally:
            launch.cancel.set()
            # Replies on their way are paid for.
            while not has_ended.is_set():
                with suppress(BaseException):
                    has_ended.wait()


@contextmanager
def _one_interrupt() -> Iterator[None]:
    """A step gets the terminal's or the scheduler's signal, and then Dagster's. The second could
    break into the handling of the first, before that has begun to wait.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handlers: dict[int, Any] = {}
    for number in (signal.SIGINT, signal.SIGTERM) if is_main else ():
        if callable(signal.getsignal(number)):
            handlers[number] = signal.getsignal(number)
    has_come = False

    def handle(number: int, frame: object) -> None:
        nonlocal has_come
        if not has_come:
            has_come = True
            handlers[number](number, frame)

    for each in handlers:
        signal.signal(each, handle)
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
