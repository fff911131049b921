"""Runs many prompts that begin alike, computing each shared beginning once and no padding."""

from collections.abc import Iterator
from typing import Any

import torch
import transformers

# Attention over a tree costs the square of its size; past this, sharing stops paying.
TREE_TOKENS = 900

Prompt = list[int]


class _Tree:
    """Prompts merged into one sequence, in which a token sees only its own ancestors."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], int] = {}
        self.paths: list[list[int]] = []
        self.group_sizes: list[int] = []

    def add(self, group: list[Prompt]) -> None:
        self.group_sizes.append(len(group))
        for prompt in group:
            path = [-1]
            for token in prompt:
                path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
            self.paths.append(path[1:])

    def run(self, model: Any, use_cache: bool) -> Any:
        size = len(self.nodes)
        visible = torch.eye(size, dtype=torch.bool)
        depth = [0] * size
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
                depth[node] = depth[parent] + 1
        mask = torch.zeros(size, size, dtype=model.dtype)
        mask.masked_fill_(~visible, torch.finfo(model.dtype).min)
        inputs = {
            "input_ids": torch.tensor([[token for _, token in self.nodes]]),
            "position_ids": torch.tensor([depth]),
            "attention_mask": mask[None, None],
            "logits_to_keep": torch.tensor([path[-1] for path in self.paths]),
        }
        on_device = {name: tensor.to(model.device) for name, tensor in inputs.items()}
        return model(**on_device, use_cache=use_cache)


def _trees(groups: list[list[Prompt]]) -> Iterator[_Tree]:
    tree = _Tree()
    for index, group in enumerate(groups):
        tree.add(group)
        if len(tree.nodes) >= TREE_TOKENS or index == len(groups) - 1:
            yield tree
            tree = _Tree()


def shared_logits(model: Any, groups: list[list[Prompt]]) -> Iterator[Any]:
    """For each group, in order, the next-token logits of its prompts."""
    for tree in _trees(groups):
        yield from tree.run(model, use_cache=False).logits[0].split(tree.group_sizes)


def separate_logits(model: Any, groups: list[list[Prompt]]) -> Iterator[Any]:
    """The same result for any architecture, one prompt at a time."""
    for prompts in groups:
        batches = (torch.tensor([prompt], device=model.device) for prompt in prompts)
        yield torch.stack([model(input_ids=ids, use_cache=False).logits[0, -1] for ids in batches])


def mean_log_likelihoods(
    model: Any, pairs: list[tuple[Prompt, Prompt]], shares_prefixes: bool
) -> Iterator[float]:
    """For each context and text, the mean over the text's tokens."""
    if shares_prefixes:
        steps = [[context + text[:n] for n in range(len(text))] for context, text in pairs]
        logits = shared_logits(model, steps)
    else:
        whole = (torch.tensor([context + text], device=model.device) for context, text in pairs)
        rows = (model(input_ids=ids, use_cache=False).logits[0] for ids in whole)
        logits = (row[len(context) - 1 : -1] for row, (context, _) in zip(rows, pairs, strict=True))
    for (_, text), own in zip(pairs, logits, strict=True):
        yield -float(torch.nn.functional.cross_entropy(own.float().cpu(), torch.tensor(text)))


def shared_cache(model: Any, prompts: list[Prompt]) -> Any:
    """The key-value cache that a left-padded batch of these prompts would leave."""
    width = max(map(len, prompts))
    pieces = []
    for tree in _trees([[prompt] for prompt in prompts]):
        # Padding is masked later, so any node can stand in for it.
        rows = [[0] * (width - len(path)) + path for path in tree.paths]
        layers = tree.run(model, use_cache=True).past_key_values.layers
        pieces.append(
            [[part[0][:, rows].transpose(0, 1) for part in (x.keys, x.values)] for x in layers]
        )
    cache = transformers.DynamicCache(config=model.config)
    for index, layer in enumerate(zip(*pieces, strict=True)):
        keys, values = (torch.cat(parts) for parts in zip(*layer, strict=True))
        cache.update(keys, values, index)
    return cache
