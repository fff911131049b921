"""Serves one model over stdin and stdout, a JSON object a line.

In: the settings, then lists of items. Out: {"ready"} or {"fatal"}, then a line per item.
An item's reply may be {"failed", "detail"}, which costs no restart.
"""

import ctypes
import importlib
import json
import os
import queue
import signal
import sys
import threading
import traceback
from typing import Any

ADAPTERS = {
    "transformers": "by_architecture",
    "whisper": "whisper",
    "embedding": "embedding",
    "likelihood": "likelihood",
    "probe": "speech_encoder",
    "qwen-omni": "qwen_omni",
    "minicpm-o": "minicpm_o",
}
_PR_SET_PDEATHSIG = 1


def _read_until_parent_ends(inbox: "queue.Queue[Any]") -> None:
    for line in sys.stdin:
        inbox.put(json.loads(line))
    os._exit(0)


def main() -> None:
    # Libraries print, so the protocol gets a descriptor of its own.
    outbox = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Reaches a worker that is stuck in native code, which the thread below cannot.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    inbox: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_read_until_parent_ends, args=(inbox,), daemon=True).start()

    def send(**message: Any) -> None:
        outbox.write(json.dumps(message) + "\n")

    settings = inbox.get()
    try:
        module = importlib.import_module(f".{ADAPTERS[settings['kind']]}", __package__)
        adapter = module.Adapter(settings)
    except Exception as error:
        traceback.print_exc()
        send(fatal=f"{type(error).__name__}: {error}")
        os._exit(1)
    send(ready=True)
    while True:
        items = inbox.get()
        try:
            for index, reply in adapter.answer(items):
                send(index=index, reply=reply)
        except Exception as error:
            # After an error the device's state is unknown: report it and let the parent restart.
            traceback.print_exc()
            send(fatal=f"{type(error).__name__}: {error}")
            os._exit(1)


if __name__ == "__main__":
    main()
