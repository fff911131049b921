"""The orders in which a pool's dialogues are worked on."""

from collections.abc import Iterable
from itertools import chain, zip_longest

from emo_assets.records import Dialogue, digest


def _by_category(dialogues: Iterable[Dialogue]) -> list[list[Dialogue]]:
    groups: dict[str, list[Dialogue]] = {}
    for dialogue in dialogues:
        groups.setdefault(dialogue.category, []).append(dialogue)
    return list(groups.values())


def balanced_order(dialogues: Iterable[Dialogue]) -> list[Dialogue]:
    """One of each category in turn, so that any beginning is a fair small study."""
    return [s for round_ in zip_longest(*_by_category(dialogues)) for s in round_ if s is not None]


def seeded_order(dialogues: Iterable[Dialogue], seed: int) -> list[Dialogue]:
    """Any beginning is a random draw, with each category in proportion to its size."""
    groups = _by_category(
        sorted(dialogues, key=lambda dialogue: digest(seed, "order", dialogue.id))
    )
    places = {s.id: (rank + 0.5) / len(own) for own in groups for rank, s in enumerate(own)}
    return sorted(chain(*groups), key=lambda dialogue: places[dialogue.id])
