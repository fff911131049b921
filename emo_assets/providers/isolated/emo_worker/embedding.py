"""The baseline that chooses the reply, or the category, nearest in meaning to the dialogue."""

from typing import Any

import torch
import transformers

from . import weights
from .media import Answers, Item, by_scores, load_parts


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.model = weights.load(transformers.AutoModel, settings)
        # When a dialogue is too long, its end is what a reply answers.
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            settings["model"], revision=settings["revision"], truncation_side="left"
        )
        self.vectors: dict[str, Any] = {}

    def answer(self, items: list[Item]) -> Answers:
        for index, item in enumerate(items):
            dialogue, *replies = map(self._embed, load_parts(item, "text"))
            choices = replies or [
                self._embed(text) for text in item["options"]["categories"].values()
            ]
            yield index, by_scores(item, [float(dialogue @ choice) for choice in choices])

    def _embed(self, text: str) -> Any:
        """Mean pooling, which sentence-transformers' paraphrase models were trained with."""
        if text not in self.vectors:
            inputs = self.tokenizer(text, truncation=True, max_length=512, return_tensors="pt")
            states = self.model(**inputs.to(self.model.device)).last_hidden_state[0]
            self.vectors[text] = torch.nn.functional.normalize(states.float().mean(dim=0), dim=0)
        return self.vectors[text]
