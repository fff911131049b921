"""Qwen2.5-Omni, on transformers 4.57 and 5."""

from typing import Any

import torch
import transformers

from . import weights
from .media import HEARING_RATE, Answers, Item, encode_speech, failed, load_parts

# The talker was trained on this exact system prompt, so instructions go in the user turn.
SYSTEM_PROMPT = (
    "You are Qwen, a virtual human developed by the Qwen Team, Alibaba Group, capable of "
    "perceiving auditory and visual inputs, as well as generating text and speech."
)
SPEECH_RATE = 24_000
_SPEECH_STAGES = ("talker_", "token2wav_")


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.model = weights.load(transformers.Qwen2_5OmniForConditionalGeneration, settings)
        self.processor = transformers.Qwen2_5OmniProcessor.from_pretrained(
            settings["model"], revision=settings["revision"]
        )
        self.speaker = settings["speaker"] or "Chelsie"
        params = {"max_new_tokens": 256, "do_sample": False, **settings["params"]}
        self.speech_params = {k: v for k, v in params.items() if k.startswith(_SPEECH_STAGES)}
        self.text_params = {
            key.removeprefix("thinker_"): value
            for key, value in params.items()
            if key not in self.speech_params
        }
        if not self.text_params["do_sample"]:
            self.text_params.setdefault("repetition_penalty", 1.0)

    def answer(self, items: list[Item]) -> Answers:
        for index, item in enumerate(items):
            yield index, self._answer(item)

    def _answer(self, item: Item) -> dict[str, Any]:
        hears = self.processor.feature_extractor.n_samples
        if any(len(clip) > hears for clip in load_parts(item, "audio")):
            return failed(f"this model hears {hears / HEARING_RATE:g} s of audio", "too_long")
        inputs = self._inputs(item)
        torch.manual_seed(item["seed"])
        reply: dict[str, Any] = {}
        tokens = None
        if item["want_audio"]:
            try:
                tokens, reply["audio"] = self._speak(inputs, item["options"].get("voice"))
            except torch.cuda.OutOfMemoryError:
                # Speech is what overflows 24 GB. The text alone is kept, as `no_audio`.
                reply["no_audio_because"] = "out of memory"
        if tokens is None:
            # Each version switches `generate`'s speech off differently; the thinker has none.
            tokens = self.model.thinker.generate(**inputs, **self.text_params)
        prompt_size = inputs["input_ids"].shape[1]
        new = tokens[0, prompt_size:]
        return reply | {
            "text": self.processor.decode(new, skip_special_tokens=True),
            "truncated": len(new) >= self.text_params["max_new_tokens"],
            "usage": {"text_in": prompt_size, "text_out": len(new)},
        }

    def _speak(self, inputs: Any, voice: str | None) -> tuple[Any, str]:
        # An unprefixed max_new_tokens would not limit the text.
        thinker = {f"thinker_{key}": value for key, value in self.text_params.items()}
        tokens, waveform = self.model.generate(
            **inputs, speaker=voice or self.speaker, **thinker, **self.speech_params
        )
        return tokens, encode_speech(waveform, SPEECH_RATE)

    def _inputs(self, item: Item) -> Any:
        content = [
            part if part["type"] == "text" else {"type": part["type"], part["type"]: part["path"]}
            for part in item["parts"]
        ]
        system = item["options"].get("system") or SYSTEM_PROMPT
        messages = [
            {"role": "system", "content": [{"type": "text", "text": system}]},
            {"role": "user", "content": content},
        ]
        text = self.processor.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )
        return self.processor(
            text=text,
            audio=load_parts(item, "audio") or None,
            images=load_parts(item, "image") or None,
            return_tensors="pt",
            padding=True,
        ).to(self.model.device, self.model.dtype)
