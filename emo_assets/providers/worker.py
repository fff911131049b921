"""A local model, run as a worker process so that its crash costs one item."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from emo_assets.providers.base import CallFailed, CallOutcome, Provider, Stopped
from emo_assets.providers.cards import VISIBLE, card_of
from emo_assets.providers.engine import Site
from emo_assets.providers.secrets import with_secrets
from emo_assets.records import Raw, Request

if TYPE_CHECKING:
    from emo_assets.providers.local import Local

ISOLATED = Path(__file__).parent / "isolated"


def interpreter(site: Site, engine: "Local") -> Path:
    """`python` names an interpreter, or the folder of a virtual environment."""
    path = site.path(engine.python) if engine.python else Path(sys.executable)
    return (
        path / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        if path.is_dir()
        else path
    )


class Worker(Provider):
    def __init__(self, site: Site, engine: "Local") -> None:
        self._site = site
        self._engine = engine
        self._gpu = site.gpu
        self._halt = site.halt
        self._log = site.data_dir / "logs" / f"{engine.kind}-{engine.identity[:8]}.log"
        self._process: subprocess.Popen[bytes] | None = None

    def answer_batch(self, requests: Sequence[Request]) -> Iterator[tuple[int, CallOutcome]]:
        left = dict(enumerate(requests))
        failure = yield from self._attempt(left)
        if failure and len(left) == 1:
            yield next(iter(left)), failure
        elif failure:
            # Halving finds the item to blame, or a batch that fits in memory.
            indices = list(left)
            for half in (indices[: len(indices) // 2], indices[len(indices) // 2 :]):
                for position, result in self.answer_batch([left[index] for index in half]):
                    yield half[position], result

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with contextlib.suppress(OSError):
                self._input.close()
            self._process.wait()
            self._process = None

    def _attempt(
        self, left: dict[int, Request]
    ) -> Generator[tuple[int, CallOutcome], None, CallFailed | None]:
        if not self._process or self._process.poll() is not None:
            self._start()
        indices = list(left)
        self._send([_item(request) for request in left.values()])
        try:
            while left:
                message = self._receive(self._engine.timeout)
                index = indices[message["index"]]
                del left[index]
                if cause := (reply := message["reply"]).get("failed"):
                    yield index, CallFailed(cause, reply["detail"], rejected=True)
                else:
                    yield index, Raw("plain", json.dumps(reply).encode())
        except CallFailed as failure:
            self.close()
            return failure
        return None

    def _start(self) -> None:
        python = interpreter(self._site, self._engine)
        if not python.is_file():
            raise Stopped("no_environment", f"{python} does not exist. Build it with `emo env`.")
        environment = os.environ | {
            "PYTHONPATH": str(ISOLATED),
            # Huge pages spare large CPU tensors most of their page faults.
            "THP_MEM_ALLOC_ENABLE": "1",
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
            VISIBLE: "" if self._gpu is None else card_of(self._gpu).name,
        }
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [python, "-m", "emo_worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                cwd=self._site.folder,
            )
        assert self._process.stdin
        self._input = self._process.stdin
        self._messages: queue.Queue[dict[str, Any] | None] = queue.Queue()
        reading = (self._process.stdout, self._messages)
        threading.Thread(target=_read, args=reading, daemon=True).start()
        settings = self._engine.model_dump() | {"params": with_secrets(self._engine.params)}
        self._send(settings | {"on_gpu": self._gpu is not None})
        try:
            # A first load downloads the weights, which `timeout` is not meant for.
            self._receive(float("inf"))
        except CallFailed as failure:
            self.close()
            raise Stopped("load_failed", f"the model did not load: {failure}") from None

    def _send(self, message: Any) -> None:
        # A dead worker is noticed, with its reason, by the read that follows.
        with contextlib.suppress(BrokenPipeError):
            self._input.write(json.dumps(message).encode() + b"\n")
            self._input.flush()

    def _receive(self, timeout: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            if self._halt.is_set():
                raise Stopped("interrupted")
            try:
                message = self._messages.get(timeout=0.2)
            except queue.Empty:
                continue
            if message is None:
                raise CallFailed("crash", f"the worker died. See {self._log}")
            if "fatal" in message:
                reason = message["fatal"][:400]
                is_memory = "out of memory" in reason.lower() or "MemoryError" in reason
                cause = "out_of_memory" if is_memory else "crash"
                raise CallFailed(cause, f"{reason} (see {self._log})")
            return message
        raise CallFailed("timeout", f"the worker was silent for {timeout:g} s. Raise `timeout`.")


def _read(output: IO[bytes], messages: "queue.Queue[dict[str, Any] | None]") -> None:
    with output, contextlib.suppress(ValueError):
        for line in output:
            messages.put(json.loads(line))
    messages.put(None)


def _item(request: Request) -> dict[str, Any]:
    return {
        "task": request.task,
        "parts": [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": part.kind, "path": str(part.path)}
            for part in request.parts
        ],
        "want_audio": request.want_audio,
        "options": dict(request.options),
        "seed": int(request.fingerprint[:8], 16),
    }
