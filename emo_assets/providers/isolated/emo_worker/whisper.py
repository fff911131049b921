"""Speech to text, for clips of any length."""

from typing import Any

import numpy as np
import torch
import transformers

from . import weights
from .media import HEARING_RATE, Answers, Item, failed, load_parts

WINDOW = 30 * HEARING_RATE
_FRAME = HEARING_RATE // 10
# A cap ends Whisper's loops on bad audio. Fast Korean needs about 7 tokens a second.
TOKENS_PER_SECOND = {"ko": 8, "en": 8}
_MOST_TOKENS_PER_SECOND = 14


def split_at_pauses(samples: Any) -> list[Any]:
    """Whisper hears 30 s at a time: cut at the quietest moment of each window's second half."""
    pieces = []
    while len(samples) > WINDOW:
        energy = np.square(samples[WINDOW // 2 : WINDOW]).reshape(-1, _FRAME).sum(axis=1)
        over_three_frames = np.convolve(energy, np.ones(3), mode="valid")
        last_quietest = len(over_three_frames) - 1 - int(over_three_frames[::-1].argmin())
        cut = WINDOW // 2 + last_quietest * _FRAME + 3 * _FRAME // 2
        pieces.append(samples[:cut])
        samples = samples[cut:]
    # A sliver of silence at the end would only be given invented words.
    return [*pieces, samples] if not pieces or np.abs(samples).max() > 0.001 else pieces


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.model = weights.load(transformers.WhisperForConditionalGeneration, settings)
        self.processor = transformers.AutoProcessor.from_pretrained(
            settings["model"], revision=settings["revision"]
        )
        self.params = settings["params"]
        self.is_multilingual = getattr(self.model.generation_config, "is_multilingual", True)

    def answer(self, items: list[Item]) -> Answers:
        clips = [split_at_pauses(load_parts(item, "audio")[0]) for item in items]
        language = items[0]["options"].get("language", "ko")
        if not self.is_multilingual and language != "en":
            refusal = failed("this Whisper knows English only. Take one without `.en`.")
            yield from enumerate([refusal] * len(items))
            return
        texts = iter(self._transcribe([piece for pieces in clips for piece in pieces], language))
        for index, pieces in enumerate(clips):
            yield index, {"text": " ".join(next(texts) for _ in pieces)}

    def _transcribe(self, pieces: list[Any], language: str) -> list[str]:
        inputs = self.processor(
            pieces, sampling_rate=HEARING_RATE, return_tensors="pt", return_attention_mask=True
        ).to(self.model.device, self.model.dtype)
        pace = TOKENS_PER_SECOND.get(language, _MOST_TOKENS_PER_SECOND)
        limits = [8 + pace * len(piece) // HEARING_RATE for piece in pieces]
        told = {"language": language, "task": "transcribe"} if self.is_multilingual else {}
        options: dict[str, Any] = {**told, "max_new_tokens": max(limits)}
        torch.manual_seed(0)
        # Otherwise a stray timestamp token makes `generate` encode the clip all over again.
        options |= {"force_unique_generate_call": True} | self.params
        # Its prompt is the start, what it is told, and no-timestamps.
        rows = self.model.generate(**inputs, **options)[:, 2 + len(told) :].tolist()
        # Each clip keeps its own limit, so its transcript does not depend on its batch.
        return [
            self.processor.decode(row[:limit], skip_special_tokens=True).strip("\ufffd ")
            for row, limit in zip(rows, limits, strict=True)
        ]
