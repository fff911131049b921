"""The real worker loop around a fake model, which obeys words in its prompt."""

import base64
import io
import itertools
import json
import os
import sys
import time
import types
import wave
from pathlib import Path


class Adapter:
    def __init__(self, settings):
        self.settings = settings
        self.note("load")
        if settings["model"] == "absent":
            raise OSError("no such weights")

    def note(self, event):
        entry = {"event": event, "pid": os.getpid(), "at": time.time()}
        entry |= {"model": self.settings["model"], "gpu": os.environ["CUDA_VISIBLE_DEVICES"]}
        with Path("workers.jsonl").open("a") as log:
            log.write(json.dumps(entry) + "\n")

    def answer(self, items):
        for index, item in enumerate(items):
            prompt = "".join(part.get("text", "") for part in item["parts"])
            self.note("start")
            if "CRASH" in prompt:
                os._exit(139)
            if "MEMORY" in prompt:
                raise RuntimeError("CUDA out of memory")
            time.sleep(600 if "HANG" in prompt else self.settings["params"].get("seconds", 0))
            reply = {"text": "밥은 먹었니" if item["task"] == "transcribe" else "대답"}
            # Otherwise every reply is the same, and so is every call that follows from one.
            twist = 0
            if self.settings["params"].get("varied"):
                twist = item["seed"] + len(self.settings["model"])
                reply["text"] += f" {twist}"
            if item["task"] == "encode":
                reply["text"] = json.dumps([_crossings(item["parts"][0]["path"])])
            if item["task"] == "judge":
                axes = item["options"].get("questions") or item["options"]["axes"]
                reply["text"] = json.dumps(dict.fromkeys(axes, "tie"))
            if item["want_audio"] and ("MUTE" not in prompt or item["options"].get("attempt")):
                reply["audio"] = _speech(twist)
            self.note("end")
            yield index, reply


def _crossings(path):
    """Of zero in a tenth of a second, which follows the pitch."""
    with wave.open(path) as file:
        samples = memoryview(file.readframes(file.getframerate() // 10)).cast("h")
    return sum(one < 0 <= other for one, other in itertools.pairwise(samples))


def _speech(twist):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(b"\x00\x20\x00\xe0" * 4000 + (twist.to_bytes(8) if twist else b""))
    return base64.b64encode(buffer.getvalue()).decode()


def fake_python(folder):
    """An interpreter for `python =`. With -S it has no installed package, this one included."""
    script = folder / "fake-python"
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -P "{__file__}"\n')
    script.chmod(0o755)
    return str(script)


if __name__ == "__main__":
    from emo_worker.__main__ import ADAPTERS, main

    for name in ADAPTERS.values():
        sys.modules[f"emo_worker.{name}"] = types.SimpleNamespace(Adapter=Adapter)
    main()
