"""Draws a pool from a larger source, for `emo pool`."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from emo_assets.errors import InputError, suggest
from emo_assets.pool import koed
from emo_assets.pool.dialogues import first_of_each, holds_own_label, utterance_notices
from emo_assets.pool.layout import pool_rows
from emo_assets.pool.order import balanced_order
from emo_assets.pool.reading import dialogues_from
from emo_assets.progress import doing
from emo_assets.records import Dialogue, digest
from emo_assets.study.language import DEFAULT_LANGUAGE, Language
from emo_assets.study.pool_layout import Layout

_MOST_NAMED = 130


@dataclass(frozen=True)
class Draw:
    dialogues: list[Dialogue]
    notes: list[str]


@doing("Reading the dialogues")
def draw_pool(
    source: Path,
    *,
    layout: Layout,
    seed: int,
    counts: Mapping[str, int],
    per_category: int | None,
    labels: Mapping[str, str],
    keep_all: bool,
    excluded: Collection[str],
    is_parallel: bool,
    encoding: str | None,
    language: Language,
) -> Draw:
    rows = pool_rows(source, layout, encoding)
    notes = []
    sizes: dict[str, int] = {}
    if from_koed := koed.is_koed(rows):
        data = (koed.read_parallel if is_parallel else koed.read_koed)(rows, language)
        dialogues = data.dialogues
        for reason, ids in data.left_out.items():
            named = ", ".join(ids[:_MOST_NAMED]) + (", …" if ids[_MOST_NAMED:] else "")
            notes.append(f"Left out {len(ids)} for {reason}: {named}")
    elif is_parallel:
        raise InputError(f"--parallel: {source} is not KoED.json. Give a pool `translations`.")
    else:
        accepted = None if keep_all else [*language.categories, *labels]
        dialogues = dialogues_from(source, rows, accepted, layout)
        notes += utterance_notices(dialogues)
        if single := [own.id for own in dialogues if not own.turns[1:] and not own.utterance_of]:
            notes.append(
                f"{len(single)} are single utterances, such as '{single[0]}'. "
                'A study takes those only with tasks = ["classify"].'
            )
    dialogues = _without(dialogues, excluded)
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
    elif is_parallel:
        for category, size in sizes.items():
            if size > available[category] and category not in counts:
                sizes[category] = available[category]
                notes.append(
                    f"{category} has only {sizes[category]} in both languages, not {size}."
                )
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
    if is_parallel:
        code = dialogues[0].translations[0][0] if dialogues else ""
        notes.append(f'A derived variant with language = "{code}" uses the other side.')
    return Draw(dialogues, notes)


def _without(dialogues: list[Dialogue], excluded: Collection[str]) -> list[Dialogue]:
    """Before the draw, so that the next in line takes the place and no other moves."""
    known = {name for own in dialogues for name in (own.id, own.utterance_of) if name}
    for name in excluded:
        if name not in known:
            raise InputError(f"--exclude: there is no '{name}'. {suggest(name, sorted(known))}")
    return [own for own in dialogues if own.id not in excluded and own.utterance_of not in excluded]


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
