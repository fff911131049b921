"""A chat or vision-language model: batched generation, and verdicts by logits."""

import json
from itertools import groupby
from typing import Any

import torch
import transformers

from . import prefixes, weights
from .media import Answers, Item, failed, load_parts

VERDICTS = ("1", "2", "tie")
MAX_NEW_TOKENS = {"classify": 24, "respond": 128}
GREEDY = {"repetition_penalty": 1.0, "no_repeat_ngram_size": 0, "num_beams": 1}
_OPENS_REASONING = ("<think>", "[THINK]", "<|channel>", "<|channel|>")
# The only control tokens that stay in a reply: its reader finds the reasoning by them.
_MARKS_REASONING = (
    *_OPENS_REASONING,
    *("</think>", "[/THINK]", "<channel|>", "<|message|>", "<|start|>", "<|end|>"),
)


def _choices(item: Item) -> Any:
    return item["options"].get("choices", VERDICTS)


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        config = transformers.AutoConfig.from_pretrained(**weights.source_of(settings))
        self._load(settings, config)
        self.params = settings["params"]
        self.processor_params = settings["processor_params"]
        self.template_options = settings["template_options"]
        self.control_tokens = self._control_tokens()

    def _load(self, settings: dict[str, Any], config: Any) -> None:
        source = weights.source_of(settings)
        self.senses = {"text", "image"} if hasattr(config, "vision_config") else {"text"}
        if "image" in self.senses:
            self.model = weights.load(transformers.AutoModelForImageTextToText, settings)
            self.processor = transformers.AutoProcessor.from_pretrained(**source)
            self.tokenizer = self.processor.tokenizer
        else:
            self.model = weights.load(transformers.AutoModelForCausalLM, settings)
            self.processor = self.tokenizer = transformers.AutoTokenizer.from_pretrained(**source)
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.shares_prefixes = weights.shares_prefixes(config)

    def _control_tokens(self) -> dict[int, str]:
        added = self.tokenizer.added_tokens_decoder
        return {number: token.content for number, token in added.items() if token.special}

    def answer(self, items: list[Item]) -> Answers:
        def kind(index: int) -> tuple[str, list[str]]:
            return items[index]["task"], sorted({part["type"] for part in items[index]["parts"]})

        for (task, senses), group in groupby(sorted(range(len(items)), key=kind), key=kind):
            indices = list(group)
            batch = [items[index] for index in indices]
            if "audio" in set(senses) - self.senses:
                fix = 'Add ears = "openai/whisper-small"'
                replies: Any = [failed(f"this model cannot hear by itself. {fix}.")] * len(batch)
            elif "image" in set(senses) - self.senses:
                replies = [failed('this model cannot see. Remove "image" from inputs.')] * len(
                    batch
                )
            else:
                replies = self._judge(batch) if task == "judge" else self._generate(batch)
            yield from zip(indices, replies, strict=True)

    def _messages(self, item: Item, question: str = "") -> list[dict[str, Any]]:
        parts = [*item["parts"], {"type": "text", "text": question}] if question else item["parts"]
        messages = [{"role": "user", "content": self._content(parts)}]
        if system := item["options"].get("system"):
            content = self._content([{"type": "text", "text": system}])
            messages.insert(0, {"role": "system", "content": content})
        return messages

    def _content(self, parts: list[dict[str, str]]) -> Any:
        content = [
            {"type": "text", "text": self._as_plain_text(part["text"])}
            if part["type"] == "text"
            else self._media(part)
            for part in parts
        ]
        return "".join(part["text"] for part in content) if self.senses == {"text"} else content

    def _media(self, part: dict[str, str]) -> dict[str, Any]:
        return {"type": "image"}

    def _prompt(self, item: Item, question: str = "") -> str:
        return self.processor.apply_chat_template(
            self._messages(item, question),
            add_generation_prompt=True,
            tokenize=False,
            **self._options_of_template(),
        )

    def _options_of_template(self) -> dict[str, Any]:
        """A processor takes any word that its template lacks for an option of its own."""
        template = str(getattr(self.processor, "chat_template", ""))
        default = {"enable_thinking": False} if "enable_thinking" in template else {}
        return default | self.template_options

    def _as_plain_text(self, text: str) -> str:
        """Break up anything in a dialogue or reply that the tokenizer would obey."""
        for token in self.control_tokens.values():
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _generate(self, items: list[Item]) -> Any:
        options = self._options(items[0]["task"])
        prompts = [self._prompt(item) for item in items]
        if any(part["type"] == "image" for part in items[0]["parts"]):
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
        return self._continue(inputs, options, items[0]["seed"])

    def _continue(self, inputs: Any, options: dict[str, Any], seed: int) -> list[dict[str, Any]]:
        torch.manual_seed(seed)
        output = self.model.generate(**inputs, **options, pad_token_id=self.tokenizer.pad_token_id)
        width = inputs["input_ids"].shape[1]
        sizes = inputs["attention_mask"].sum(dim=1).tolist()
        return [
            self._reply(row[:width], row[width:], size)
            for row, size in zip(output.tolist(), sizes, strict=True)
        ]

    def _options(self, task: str) -> dict[str, Any]:
        """`params` may hold a table for each task, which overrides the rest."""
        common = {key: value for key, value in self.params.items() if key not in MAX_NEW_TOKENS}
        defaults = {"do_sample": False, "max_new_tokens": MAX_NEW_TOKENS[task]}
        options = defaults | common | self.params.get(task, {})
        # A checkpoint's own settings are meant for sampling.
        return options if options["do_sample"] else GREEDY | options

    def _text_inputs(self, prompts: list[list[int]], options: dict[str, Any]) -> dict[str, Any]:
        padded = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        inputs = dict(padded.to(self.model.device))
        if self.shares_prefixes and options.get("num_beams", 1) == 1:
            # `generate` needs one token that is not in the cache to start from.
            inputs["past_key_values"] = prefixes.shared_cache(self.model, [p[:-1] for p in prompts])
        return inputs

    def _ends(self) -> list[int]:
        configured = self.model.generation_config.eos_token_id
        ends = configured if isinstance(configured, list) else [configured]
        return [end for end in (*ends, self.tokenizer.eos_token_id) if end is not None]

    def _reply(self, prompt: list[int], row: list[int], prompt_size: int) -> dict[str, Any]:
        ends = [*self._ends(), self.tokenizer.pad_token_id]
        size = next((index for index, token in enumerate(row) if token in ends), len(row))
        kept = [t for t in row[:size] if self.control_tokens.get(t) in (None, *_MARKS_REASONING)]
        # The token limit can fall inside a Hangul syllable's bytes.
        text = self.tokenizer.decode(kept).rstrip("\ufffd")
        return {
            "text": f"<think>{text}" if self._ends_in_reasoning(prompt) else text,
            "truncated": size == len(row),
            "usage": {"text_in": prompt_size, "text_out": size},
        }

    def _ends_in_reasoning(self, tokens: list[int]) -> bool:
        return self.tokenizer.decode(tokens[-12:]).rstrip().endswith(_OPENS_REASONING)

    def _verdict_tokens(self, item: Item) -> tuple[list[int], list[int]]:
        """What all its answers begin with, such as a space, and then the token of each."""
        spellings = [self._tokens(choice) for choice in _choices(item)]
        lead = spellings[0][:1] if len({spelling[0] for spelling in spellings}) == 1 else []
        return lead, [spelling[len(lead)] for spelling in spellings]

    def _judge(self, items: list[Item]) -> Any:
        groups = [
            [
                self._tokens(self._prompt(item, question)) + self._verdict_tokens(item)[0]
                for question in item["options"]["questions"].values()
            ]
            for item in items
        ]
        score = prefixes.shared_logits if self.shares_prefixes else prefixes.separate_logits
        for item, prompts, logits in zip(items, groups, score(self.model, groups), strict=True):
            yield self._ruling(item, prompts[0], logits)

    def _ruling(self, item: Item, prompt: list[int], logits: Any) -> dict[str, Any]:
        """`logits` has a row for each of the item's questions."""
        if self._ends_in_reasoning(prompt) or self._ends_in_reasoning([int(logits[0].argmax())]):
            return failed(
                "this model thinks before it answers, so its first token is no verdict. "
                "Switch that off in template_options, or serve it as an endpoint."
            )
        _, candidates = self._verdict_tokens(item)
        by_axis = dict(zip(item["options"]["questions"], logits[:, candidates], strict=True))
        return {
            "text": json.dumps(
                {axis: _choices(item)[int(row.argmax())] for axis, row in by_axis.items()}
            ),
            "logits": {axis: row.tolist() for axis, row in by_axis.items()},
        }
