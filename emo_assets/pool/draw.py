"""Draws a pool from a larger source, for `emo pool`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from emo_assets.errors import InputError, suggest
from emo_assets.pool import koed
from emo_assets.pool.dialogues import first_of_each, holds_own_label
from emo_assets.pool.reading import HEADER, balanced_order, dialogues_from
from emo_assets.pool.rows import read_rows
from emo_assets.records import Dialogue, digest
from emo_assets.study.language import DEFAULT_LANGUAGE, Language


@dataclass(frozen=True)
class Draw:
    dialogues: list[Dialogue]
    notes: list[str]


def draw_pool(
    source: Path,
    *,
    seed: int,
    counts: Mapping[str, int],
    per_category: int | None,
    labels: Mapping[str, str],
    keep_all: bool,
    encoding: str | None,
    language: Language,
) -> Draw:
    rows = list(read_rows(source, HEADER, encoding))
    notes = []
    sizes: dict[str, int] = {}
    if from_koed := koed.is_koed(rows):
        data = koed.read_koed(rows, language)
        dialogues = data.dialogues
        notes += [
            f"Left out {len(ids)} for {reason}: {', '.join(ids)}"
            for reason, ids in data.left_out.items()
        ]
    else:
        accepted = None if keep_all else [*language.categories, *labels]
        dialogues = dialogues_from(source, rows, accepted, takes_utterances=True)
        if single := [dialogue.id for dialogue in dialogues if len(dialogue.turns) == 1]:
            notes.append(
                f"{len(single)} are single utterances, such as '{single[0]}'. "
                'A study takes those only with tasks = ["classify"].'
            )
    present = {dialogue.category for dialogue in dialogues}
    for label in labels:
        if label not in present:
            raise InputError(f"--map: {source} has no label '{label}'. {suggest(label, present)}")
    if from_koed and not keep_all:
        # Mapping a label to a category replaces that category's usual labels.
        usual = {k: v for k, v in koed.label_map(language).items() if v not in labels.values()}
        labels = usual | dict(labels)
        unmapped = sum(dialogue.category not in labels for dialogue in dialogues)
        notes.append(f"Left out {unmapped} whose label maps to no category; --all keeps them.")
        dialogues = [dialogue for dialogue in dialogues if dialogue.category in labels]
        sizes = {
            category: koed.usual_counts(language).get(category, 10) for category in labels.values()
        }
        neutral = koed.neutral_category(language)
        if proxies := [label for label, category in labels.items() if category == neutral]:
            notes.append(
                f"{neutral} is a proxy: KoED has no neutral label, "
                f"so it is {' and '.join(proxies)}."
            )
    dialogues = [_relabelled(dialogue, labels) for dialogue in dialogues]
    available = Counter(dialogue.category for dialogue in dialogues)
    if per_category:
        sizes = dict.fromkeys(available, per_category)
    sizes |= counts
    for category, size in sizes.items():
        if category in counts and category not in available:
            raise InputError(f"--count: no category '{category}'. {suggest(category, available)}")
        if size > available[category]:
            raise InputError(
                f"{source}: {size} of '{category}' were asked for, and {available[category]} are "
                f"usable. Pass --count {category}={available[category]}."
            )
    if sizes or from_koed:
        # Each dialogue's rank is its own hash, so a larger draw begins with the smaller one.
        ranked = sorted(
            dialogues, key=lambda dialogue: (dialogue.category, digest(seed, dialogue.id))
        )
        dialogues = balanced_order(first_of_each(ranked, dict(available) | sizes))
    if from_koed:
        dialogues = _with_labels_on_offer(dialogues)
    if several := sum(bool(dialogue.other_labels) for dialogue in dialogues):
        notes.append(f"{several} drawn dialogues have more than one gold label, and any is right.")
    if telling := sum(map(holds_own_label, dialogues)):
        notes.append(f"{telling} drawn dialogues hold their own label; `accuracy` shows both ways.")
    if any(label not in language.categories for s in dialogues for label in s.gold_labels):
        notes.append('This pool has its own labels: set categories = "pool" in study.toml.')
    if language.code != DEFAULT_LANGUAGE:
        notes.append(f'Set language = "{language.code}" in study.toml.')
    return Draw(dialogues, notes)


def _relabelled(dialogue: Dialogue, labels: Mapping[str, str]) -> Dialogue:
    category, *others = dict.fromkeys(labels.get(label, label) for label in dialogue.gold_labels)
    return replace(dialogue, category=category, other_labels=tuple(others))


def _with_labels_on_offer(dialogues: list[Dialogue]) -> list[Dialogue]:
    """A second label that is no category of the draw would add a choice to every prompt."""
    offered = {dialogue.category for dialogue in dialogues}
    kept = []
    for dialogue in dialogues:
        others = tuple(label for label in dialogue.other_labels if label in offered)
        kept.append(replace(dialogue, other_labels=others))
    return kept
