"""Hands each worker a device of its own, through locks that die with their holder."""

import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count

from filelock import FileLock, Timeout

from emo_assets.providers.base import Provider, Stopped
from emo_assets.providers.cards import Card, card_of, hold
from emo_assets.providers.engine import Count, Engine, Site

_POLL_SECONDS = 0.1
_POLLS_BEFORE_A_WORD = 20


class OnDevice(Engine):
    """An engine that needs a GPU of `gpus`, or the CPU, to itself. `site.gpu` says which."""

    replicas: Count = 1
    batch_size: Count = 1

    @contextmanager
    def open(self, site: Site, still_needed: Callable[[], bool]) -> Iterator[Provider]:
        with (
            lease_device(site, still_needed) as gpu,
            closing(self.connect(replace(site, gpu=gpu))) as provider,
        ):
            yield provider

    def is_free(self, site: Site) -> bool:
        one_try = iter([True, False])
        try:
            with lease_device(site, lambda: next(one_try)):
                return True
        except Stopped:
            return False

    def most_lanes(self, site: Site) -> int:
        return min(self.replicas, len(site.gpus) or 1)

    @property
    def most_per_batch(self) -> int:
        return self.batch_size


@contextmanager
def lease_device(site: Site, still_needed: Callable[[], bool]) -> Iterator[int | None]:
    """A free GPU's number. Without `gpus`, None: the CPU, which also takes one model at a time."""
    cards = [card_of(gpu) for gpu in site.gpus]
    devices: list[Card | None] = [*cards] or [None]
    for polls in count():
        if not still_needed():
            raise Stopped("not_needed")
        for card in devices:
            if held := hold(card) if card else _hold_cpu(site):
                with held:
                    yield card.number if card else None
                return
        if cards and polls == _POLLS_BEFORE_A_WORD and "told of a wait" not in site.memo:
            site.memo["told of a wait"] = True
            numbers = " or ".join(str(card.number) for card in cards)
            print(f"Waiting for GPU {numbers}, which another model or run has.", file=sys.stderr)
        time.sleep(_POLL_SECONDS)


def _hold_cpu(site: Site) -> ExitStack | None:
    lock = FileLock(site.data_dir / "locks" / f"cpu-{socket.gethostname()}.lock", mode=0o666)
    try:
        (held := ExitStack()).enter_context(lock.acquire(blocking=False))
    except Timeout:
        return None
    return held
