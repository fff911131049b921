"""A model that hears speech by itself, one item at a time through its own processor."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import soundfile
import torch
import transformers

from . import chat, weights
from .media import Item, failed, load_part


class Architecture(NamedTuple):
    model_class: str
    sees: bool = True
    # Its processor drops the rest of a longer clip without a word.
    hears_seconds: float | None = None
    # The folders of the adapters that it needs for each sense.
    loras: tuple[tuple[str, str], ...] = ()


ARCHITECTURES = {
    "gemma3n": Architecture("Gemma3nForConditionalGeneration", hears_seconds=30),
    "gemma4": Architecture("Gemma4ForConditionalGeneration", hears_seconds=30),
    "gemma4_unified": Architecture("Gemma4UnifiedForConditionalGeneration", hears_seconds=30),
    "voxtral": Architecture("VoxtralForConditionalGeneration", sees=False),
    # The half that writes. Its speech needs vLLM-Omni.
    "qwen3_omni_moe": Architecture("Qwen3OmniMoeThinkerForConditionalGeneration"),
    "phi4_multimodal": Architecture(
        "Phi4MultimodalForCausalLM", loras=(("image", "vision-lora"), ("audio", "speech-lora"))
    ),
}


class _Unfit(Exception):
    def __init__(self, reply: dict[str, Any]) -> None:
        self.reply = reply


class Adapter(chat.Adapter):
    def _load(self, settings: dict[str, Any], config: Any) -> None:
        self.architecture = ARCHITECTURES[config.model_type]
        self.is_mistral = config.model_type == "voxtral"
        self.senses = {"text", "image"} if self.architecture.sees else {"text"}
        # The larger Gemma 4 models have no ears.
        if getattr(getattr(config, "thinker_config", config), "audio_config", None) is not None:
            self.senses.add("audio")
        self.processor = transformers.AutoProcessor.from_pretrained(**weights.source_of(settings))
        self.tokenizer = self.processor.tokenizer
        if self.is_mistral and type(self.tokenizer).__name__ != "MistralCommonBackend":
            raise ImportError(
                "Voxtral needs a recent mistral-common. Set `python`, and run `emo env`."
            )
        # Phi-4's processor loses its template as it loads.
        if not self.is_mistral and not self.processor.chat_template:
            self.processor.chat_template = self.tokenizer.chat_template
        self.model = weights.load(getattr(transformers, self.architecture.model_class), settings)
        for sense, folder in self.architecture.loras:
            place = {"subfolder": folder, "revision": settings["revision"]}
            self.model.load_adapter(settings["model"], adapter_name=sense, adapter_kwargs=place)
        # A model that is loaded without its other half may not know where a turn ends.
        self.model.generation_config.eos_token_id = self._ends()

    def _control_tokens(self) -> dict[int, str]:
        if not self.is_mistral:
            return super()._control_tokens()
        numbers = self.tokenizer.all_special_ids
        return dict(zip(numbers, self.tokenizer.convert_ids_to_tokens(numbers), strict=True))

    def _media(self, part: dict[str, str]) -> dict[str, Any]:
        # Mistral's tokenizer reads the file itself.
        return part if self.is_mistral else {"type": part["type"], part["type"]: load_part(part)}

    def _generate(self, items: list[Item]) -> Iterator[dict[str, Any]]:
        for item in items:
            try:
                inputs = self._inputs(item)
            except _Unfit as unfit:
                yield unfit.reply
            else:
                yield from self._continue(inputs, self._options(item["task"]), item["seed"])

    def _judge(self, items: list[Item]) -> Iterator[dict[str, Any]]:
        for item in items:
            try:
                asked = [self._inputs(item, q) for q in item["options"]["questions"].values()]
            except _Unfit as unfit:
                yield unfit.reply
            else:
                logits = torch.stack([self._verdict_logits(item, inputs) for inputs in asked])
                yield self._ruling(item, asked[0]["input_ids"][0].tolist(), logits)

    def _verdict_logits(self, item: Item, inputs: Any) -> Any:
        """Through `generate`, which alone knows each architecture's positions and masks."""
        lead, candidates = self._verdict_tokens(item)
        output = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=len(lead) + 1,
            prefix_allowed_tokens_fn=lambda *_: lead or candidates,
            output_logits=True,
            return_dict_in_generate=True,
            pad_token_id=self.tokenizer.pad_token_id,
        )
        return output.logits[-1][0]

    def _inputs(self, item: Item, question: str = "") -> Any:
        limit = self.architecture.hears_seconds
        for path in (part["path"] for part in item["parts"] if part["type"] == "audio"):
            if limit and (seconds := soundfile.info(path).duration) > limit:
                detail = f"{seconds:.0f} s of audio, and this model hears {limit:g}"
                raise _Unfit(failed(detail, "too_long"))
        self._choose_lora({part["type"] for part in item["parts"]})
        try:
            inputs = self.processor.apply_chat_template(
                self._messages(item, question),
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs=dict(self.processor_params),
                **self._options_of_template(),
            )
        except Exception as error:
            # Such as a system message that its template forbids. The device is untouched.
            raise _Unfit(failed(f"{type(error).__name__}: {error}")) from None
        return inputs.to(self.model.device, self.model.dtype)

    def _choose_lora(self, senses: set[str]) -> None:
        if needed := [sense for sense, _ in self.architecture.loras if sense in senses]:
            self.model.enable_adapters()
            self.model.set_adapter(needed[0])
        elif self.architecture.loras:
            self.model.disable_adapters()
