"""The baseline that chooses the reply, or the label, which the dialogue makes most likely.

A text's score is its log-likelihood per token after the dialogue, less that after small talk.
The second term removes the model's liking for a text as such.
"""

from typing import Any

import transformers

from . import prefixes, weights
from .media import Answers, Item, by_scores, load_parts

# A text, and what comes before it.
Continuation = tuple[str, str]


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.model = weights.load(transformers.AutoModelForCausalLM, settings)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(**weights.source_of(settings))
        self.means: dict[Continuation, float] = {}

    def answer(self, items: list[Item]) -> Answers:
        choices = [self._choices(item) for item in items]
        self._measure({each for own in choices for pair in own for each in pair})
        for index, own in enumerate(choices):
            gains = [self.means[told] - self.means[untold] for told, untold in own]
            yield index, by_scores(items[index], gains)

    def _choices(self, item: Item) -> list[tuple[Continuation, Continuation]]:
        """The first two parts are the context with the dialogue, and with small talk instead."""
        told, untold, *replies = load_parts(item, "text")
        if item["task"] == "classify":
            told, untold = map(self._as_asked, (told, untold))
            texts = list(item["options"]["categories"])
        else:
            texts = [f" {reply}" for reply in replies]
        return [((told, text), (untold, text)) for text in texts]

    def _as_asked(self, prompt: str) -> str:
        if not self.tokenizer.chat_template:
            return f"{prompt}\n"
        return self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=False,
        )

    def _opened(self, tokens: list[int]) -> list[int]:
        """With the first token that its model was trained on. A chat template has it already."""
        start = [self.tokenizer.bos_token_id]
        is_expected = self.tokenizer.encode("a")[:1] == start
        return start + tokens if is_expected and tokens[:1] != start else tokens

    def _measure(self, wanted: set[Continuation]) -> None:
        new = sorted(wanted - self.means.keys())
        pairs = [
            (
                self._opened(self.tokenizer.encode(context, add_special_tokens=False)),
                self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True),
            )
            for context, text in new
        ]
        shares = weights.shares_prefixes(self.model.config)
        self.means.update(
            zip(new, prefixes.mean_log_likelihoods(self.model, pairs, shares), strict=True)
        )
