"""The GPUs that this process may use, and the host's lock on each."""

import errno
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from emo_assets.providers.base import Stopped

VISIBLE = "CUDA_VISIBLE_DEVICES"


class Card(NamedTuple):
    # As `gpus` and torch count it: among those that a scheduler has left visible.
    number: int
    # What a worker's CUDA_VISIBLE_DEVICES calls it.
    name: str
    # The same in every job, whose numbers may all begin at 0.
    uuid: str
    description: str = ""


@cache
def _installed(path: str | None) -> list[Card]:
    """`path` is the PATH, which decides whether there is an nvidia-smi."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,name,memory.total", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.split(", ", 2) for line in listing.stdout.splitlines())
    return [Card(int(index), index, uuid, description) for index, uuid, description in rows]


def visible_cards() -> list[Card]:
    installed = _installed(os.environ.get("PATH"))
    if VISIBLE not in os.environ:
        return installed
    cards = []
    for number, name in enumerate(os.environ[VISIBLE].replace(" ", "").split(",")):
        # For CUDA, the list ends at the first word that names no device.
        if not (name.isdecimal() or name.startswith(("GPU-", "MIG-"))):
            break
        known = (card for card in installed if name == card.name or card.uuid.startswith(name))
        cards.append(next(known, Card(0, name, name))._replace(number=number, name=name))
    return cards


def card_of(gpu: int | str) -> Card:
    """`gpu` is a number or a UUID."""
    cards = visible_cards()
    for card in cards:
        if card.number == gpu or (isinstance(gpu, str) and card.uuid.startswith(gpu)):
            return card
    if not cards and VISIBLE not in os.environ and isinstance(gpu, int):
        return Card(gpu, str(gpu), str(gpu))
    among = f"{VISIBLE} leaves" if VISIBLE in os.environ else "nvidia-smi lists"
    numbers = [card.number for card in cards]
    raise Stopped("no_gpu", f"there is no GPU {gpu}. Set gpus = {numbers}, which is what {among}.")


def hold(card: Card) -> ExitStack | None:
    """None while another has it, whichever study, account or temporary folder that one has."""
    held, name = ExitStack(), f"emo-gpu-{card.uuid}"
    try:
        if sys.platform == "linux":
            # A name in the abstract namespace is no file, and so has no owner.
            held.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0{name}")
        else:
            lock = FileLock(Path(tempfile.gettempdir()) / f"{name}.lock")
            held.enter_context(lock.acquire(blocking=False))
    except OSError as error:
        held.close()
        if isinstance(error, Timeout) or error.errno == errno.EADDRINUSE:
            return None
        raise
    return held
