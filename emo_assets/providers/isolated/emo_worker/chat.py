"""A chat or vision-language model: batched generation, and verdicts by logits."""

import json
from itertools import groupby
from typing import Any

import torch
import transformers

from . import prefixes, weights
from .media import Answers, Item, load_parts

VERDICTS = ("1", "2", "tie")
MAX_NEW_TOKENS = {"classify": 24, "respond": 128}


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        source = {"pretrained_model_name_or_path": settings["model"]}
        source["revision"] = settings["revision"]
        config = transformers.AutoConfig.from_pretrained(**source)
        self.sees = hasattr(config, "vision_config")
        if self.sees:
            self.model = weights.load(transformers.AutoModelForImageTextToText, settings)
            self.processor = transformers.AutoProcessor.from_pretrained(**source)
            self.tokenizer = self.processor.tokenizer
        else:
            self.model = weights.load(transformers.AutoModelForCausalLM, settings)
            self.processor = self.tokenizer = transformers.AutoTokenizer.from_pretrained(**source)
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.shares_prefixes = weights.shares_prefixes(config)
        self.params = settings["params"]
        self.processor_params = settings["processor_params"]
        self.control_tokens = [
            token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special
        ]

    def answer(self, items: list[Item]) -> Answers:
        def kind(index: int) -> tuple[str, bool]:
            item = items[index]
            return item["task"], any(part["type"] == "image" for part in item["parts"])

        for (task, has_image), group in groupby(sorted(range(len(items)), key=kind), key=kind):
            indices = list(group)
            batch = [items[index] for index in indices]
            replies = self._judge(batch) if task == "judge" else self._generate(batch, has_image)
            yield from zip(indices, replies, strict=True)

    def _prompt(self, parts: list[dict[str, str]]) -> str:
        content: Any = [
            {"type": "text", "text": self._as_plain_text(part["text"])}
            if part["type"] == "text"
            else {"type": "image"}
            for part in parts
        ]
        if not self.sees:
            content = "".join(part["text"] for part in content)
        return self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
        )

    def _as_plain_text(self, text: str) -> str:
        """Break up anything in a dialogue or reply that the tokenizer would obey."""
        for token in self.control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _generate(self, items: list[Item], has_image: bool) -> list[dict[str, Any]]:
        if has_image and not self.sees:
            raise ValueError('this model cannot see. Remove "image" from its inputs.')
        options = self._options(items[0]["task"])
        prompts = [self._prompt(item["parts"]) for item in items]
        if has_image:
            inputs = self.processor(
                text=prompts,
                images=[load_parts(item, "image") for item in items],
                padding=True,
                add_special_tokens=False,
                return_tensors="pt",
                **self.processor_params,
            ).to(self.model.device, self.model.dtype)
        else:
            inputs = self._text_inputs([self._tokens(prompt) for prompt in prompts], options)
        torch.manual_seed(items[0]["seed"])
        output = self.model.generate(**inputs, **options, pad_token_id=self.tokenizer.pad_token_id)
        rows = output[:, inputs["input_ids"].shape[1] :].tolist()
        prompt_sizes = inputs["attention_mask"].sum(dim=1).tolist()
        return [self._reply(row, size) for row, size in zip(rows, prompt_sizes, strict=True)]

    def _options(self, task: str) -> dict[str, Any]:
        """`params` may hold a table for each task, which overrides the rest."""
        common = {key: value for key, value in self.params.items() if key not in MAX_NEW_TOKENS}
        defaults = {"do_sample": False, "max_new_tokens": MAX_NEW_TOKENS[task]}
        return defaults | common | self.params.get(task, {})

    def _text_inputs(self, prompts: list[list[int]], options: dict[str, Any]) -> dict[str, Any]:
        padded = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        inputs = dict(padded.to(self.model.device))
        if self.shares_prefixes and options.get("num_beams", 1) == 1:
            # `generate` needs one token that is not in the cache to start from.
            inputs["past_key_values"] = prefixes.shared_cache(self.model, [p[:-1] for p in prompts])
        return inputs

    def _reply(self, row: list[int], prompt_size: int) -> dict[str, Any]:
        configured = self.model.generation_config.eos_token_id
        ends = configured if isinstance(configured, list) else [configured]
        ends = [*ends, self.tokenizer.eos_token_id, self.tokenizer.pad_token_id]
        size = next((index for index, token in enumerate(row) if token in ends), len(row))
        return {
            # The token limit can fall inside a Hangul syllable's bytes.
            "text": self.tokenizer.decode(row[:size], skip_special_tokens=True).rstrip("\ufffd"),
            "truncated": size == len(row),
            "usage": {"text_in": prompt_size, "text_out": size},
        }

    def _judge(self, items: list[Item]) -> Any:
        # Some tokenizers open each of the three answers with the same space token.
        spellings = [self._tokens(verdict) for verdict in VERDICTS]
        lead = spellings[0][:1] if len({spelling[0] for spelling in spellings}) == 1 else []
        candidates = [spelling[len(lead)] for spelling in spellings]
        groups = [
            [
                self._tokens(self._prompt([*item["parts"], {"type": "text", "text": question}]))
                + lead
                for question in item["options"]["questions"].values()
            ]
            for item in items
        ]
        score = prefixes.shared_logits if self.shares_prefixes else prefixes.separate_logits
        for item, logits in zip(items, score(self.model, groups), strict=True):
            by_axis = dict(zip(item["options"]["questions"], logits[:, candidates], strict=True))
            yield {
                "text": json.dumps(
                    {axis: VERDICTS[int(row.argmax())] for axis, row in by_axis.items()}
                ),
                "logits": {axis: row.tolist() for axis, row in by_axis.items()},
            }
