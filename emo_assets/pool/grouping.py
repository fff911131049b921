"""Says which rows of a pool are one dialogue, and which are its turns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from emo_assets.pool.layout import Columns, naming_fix
from emo_assets.pool.rows import Row
from emo_assets.pool.sound_files import sound_in
from emo_assets.records import digest
from emo_assets.study.pool_layout import Layout

LABEL_EACH_FIX = (
    'If each utterance has a label of its own, set label_each = "utterance" (`emo pool`: '
    "--label-each utterance)."
)
_SPELT_OUT = ("id", "category", "situation", "turns", "speaker", "text", "turn")


class Group(NamedTuple):
    # What is said of the whole dialogue.
    head: Row
    turns: list[Row]


def groups_of(rows: list[Row], layout: Layout) -> list[Group]:
    columns = Columns(rows, layout)
    rows = [columns.renamed(row) for row in rows]
    is_flat = "text" in rows[0].fields or not columns.has("turns")
    if is_flat and not (columns.has("text") or columns.has("audio")):
        problem = "has none of `text`, `turns` and `audio`"
        raise columns.refusal(problem, naming_fix("text"))
    if not is_flat:
        groups = [_nested(row, columns, layout) for row in rows]
    elif columns.has("id"):
        groups = list(_by_id(rows))
    else:
        groups = [Group(replace(row, fields=_of_the_whole([row])), [row]) for row in rows]
    # Whoever has named the columns has seen them, and then a like name is no slip.
    for group in [] if layout.columns else groups:
        for row in group.turns if is_flat else [group.head, *group.turns]:
            row.refuse_misspelt(_SPELT_OUT)
    return groups if columns.has("id") else _named_by_content(groups)


def _nested(row: Row, columns: Columns, layout: Layout) -> Group:
    given = row.fields.get("turns", [{}] if row.fields.get("audio") else None)
    if not isinstance(given, list):
        raise row.error('`turns` is missing or not a list. Write "turns": ["...", "..."].')
    turns = [columns.renamed(turn) for turn in turn_rows(row, given)]
    labels = row.fields.get("category")
    if isinstance(labels, list) and len(labels) == len(turns):
        if layout.label_each == "utterance":
            for turn, label in zip(turns, labels, strict=True):
                turn.fields["category"] = label
            return Group(replace(row, fields=row.fields | {"category": None}), turns)
        if not layout.label_each and len(set(map(str, labels))) < len(labels):
            raise row.error(f"`category` has a label for each turn. {LABEL_EACH_FIX}")
    return Group(row, turns)


def turn_rows(row: Row, turns: list[object]) -> list[Row]:
    objects = ({"text": turn} if isinstance(turn, str) else turn for turn in turns)
    return [row.child(f"turn {number}", turn) for number, turn in enumerate(objects, 1)]


def _by_id(rows: list[Row]) -> Iterator[Group]:
    # A merged or blank id cell continues the dialogue above it.
    current, named = rows[0].identifier("id"), []
    for row in rows:
        current = row.identifier("id") if row.text("id") else current
        named.append((current, row))
    is_numbered = "turn" in rows[0].fields
    if is_numbered:
        first_seen = {name: rank for rank, name in enumerate(dict(named))}
        named.sort(key=lambda entry: (first_seen[entry[0]], turn_number(entry[1])))
    for sample_id, entries in groupby(named, key=lambda entry: entry[0]):
        turns = [row for _, row in entries]
        if is_numbered and len(set(map(turn_number, turns))) < len(turns):
            raise turns[0].error(f"the id '{sample_id}' has a turn number twice. Renumber them.")
        yield Group(replace(turns[0], fields=_of_the_whole(turns) | {"id": sample_id}), turns)


def _of_the_whole(turns: list[Row]) -> dict[str, object]:
    described = [row for row in turns if row.text("situation")]
    for row in described:
        if row.text("situation") != described[0].text("situation"):
            raise row.error("its id already has another situation. Give each dialogue its own id.")
    return {"situation": described[0].fields["situation"]} if described else {}


def turn_number(row: Row) -> int:
    if not (number := row.identifier("turn")).isdecimal():
        raise row.error(f"`turn` is '{number}'. Number the turns 1, 2, 3.")
    return int(number)


def _named_by_content(groups: list[Group]) -> list[Group]:
    """So that a name outlasts sorting, relabelling, and other rows' coming and going."""
    seen: Counter[str] = Counter()
    named = []
    for head, turns in groups:
        content = [(row.prose("text"), sound_in(row)[0]) for row in (head, *turns)]
        name = f"row-{digest(head.prose('situation'), content)[:10]}"
        seen[name] += 1
        own_id = name if seen[name] == 1 else f"{name}-copy{seen[name]}"
        named.append(Group(replace(head, fields=head.fields | {"id": own_id}), turns))
    return named
