"""The parts of an item in, its reply out."""

import base64
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import soundfile
import soxr
from PIL import Image

HEARING_RATE = 16_000

Item = dict[str, Any]
Answers = Iterator[tuple[int, dict[str, Any]]]


def load_part(part: dict[str, str]) -> Any:
    """Text as a str, a picture as an RGB image, sound as mono floats at 16 kHz."""
    if part["type"] == "text":
        return part["text"]
    if part["type"] == "image":
        return Image.open(part["path"]).convert("RGB")
    frames, rate = soundfile.read(part["path"], dtype="float32", always_2d=True)
    mono = frames.mean(axis=1)
    return mono if rate == HEARING_RATE else soxr.resample(mono, rate, HEARING_RATE)


def load_parts(item: Item, kind: str) -> list[Any]:
    return [load_part(part) for part in item["parts"] if part["type"] == kind]


def encode_speech(waveform: Any, rate: int) -> str:
    samples = waveform.detach().float().cpu().numpy().reshape(-1)
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(samples, -1, 1), rate, format="WAV", subtype="PCM_16")
    return base64.b64encode(buffer.getvalue()).decode()


def by_scores(item: Item, scores: list[float]) -> dict[str, Any]:
    """A baseline's reply: the category with the highest score, or the verdict on two replies."""
    if item["task"] == "classify":
        names = list(item["options"]["categories"])
        return {
            "text": names[scores.index(max(scores))],
            "scores": dict(zip(names, scores, strict=True)),
        }
    verdict = "tie" if scores[0] == scores[1] else "1" if scores[0] > scores[1] else "2"
    return {"text": json.dumps(dict.fromkeys(item["options"]["axes"], verdict)), "scores": scores}


def failed(detail: str, cause: str = "rejected") -> dict[str, Any]:
    """In place of a reply, for an item that this model cannot take."""
    return {"failed": cause, "detail": detail}
