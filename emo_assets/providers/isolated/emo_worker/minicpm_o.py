"""MiniCPM-o 2.6, through its own remote code on transformers 4.44."""

import traceback
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import transformers
from huggingface_hub import snapshot_download
from transformers import dynamic_module_utils

from . import weights
from .media import Answers, Item, encode_speech, load_part


def _without_flash_attention() -> Any:
    """transformers demands every import of the remote code, though sdpa never runs this one."""
    imports_of = dynamic_module_utils.get_imports
    return patch.object(
        dynamic_module_utils,
        "get_imports",
        lambda file: [name for name in imports_of(file) if name != "flash_attn"],
    )


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        # A folder, so that `revision` also covers the files that the remote code fetches by itself.
        folder = settings["model"]
        if not Path(folder).is_dir():
            folder = snapshot_download(folder, revision=settings["revision"])
        with _without_flash_attention():
            model = transformers.AutoModel.from_pretrained(
                folder,
                attn_implementation="sdpa",
                torch_dtype=weights.dtype_of(settings),
                trust_remote_code=True,
            )
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=True
            )
        self.model = model.eval().to(weights.device_of(settings))
        self.speaker = settings["speaker"]
        self.can_speak = False
        # Its `sampling=False` means beam search, so the maker's speech examples are the default.
        self.params = {"sampling": True, "temperature": 0.3, "max_new_tokens": 256}
        self.params |= settings["params"]

    def answer(self, items: list[Item]) -> Answers:
        # One at a time: a batched call never speaks.
        for index, item in enumerate(items):
            try:
                reply = self._answer(item)
            except Exception as error:
                if not item["want_audio"]:
                    raise
                # The text alone is kept, as `no_audio`. A fault that is not the speech's recurs.
                traceback.print_exc()
                reply = self._answer(item | {"want_audio": False}) | {
                    "no_audio_because": repr(error)
                }
            yield index, reply

    def _answer(self, item: Item) -> dict[str, Any]:
        messages = [{"role": "user", "content": [load_part(part) for part in item["parts"]]}]
        if system := item["options"].get("system"):
            messages.insert(0, {"role": "system", "content": [system]})
        speech = {}
        if item["want_audio"]:
            messages.insert(0, self._voice_prompt(item["options"].get("voice") or self.speaker))
            # Without use_tts_template, text and image input silently give no audio.
            speech = {"use_tts_template": True, "generate_audio": True}
        torch.manual_seed(item["seed"])
        result = self.model.chat(msgs=messages, tokenizer=self.tokenizer, **speech, **self.params)
        text = result if isinstance(result, str) else result.text
        size = len(self.tokenizer.encode(text, add_special_tokens=False))
        reply = {"text": text, "truncated": size >= self.params["max_new_tokens"]}
        if getattr(result, "audio_wav", None) is not None:
            reply["audio"] = encode_speech(result.audio_wav, result.sampling_rate)
        return reply

    def _voice_prompt(self, reference_wav: str | None) -> Any:
        if not self.can_speak:
            self.model.init_tts()
            self.model.tts.float()
            self.can_speak = True
        voice = load_part({"type": "audio", "path": reference_wav}) if reference_wav else None
        return self.model.get_sys_prompt(ref_audio=voice, mode="audio_assistant", language="en")
