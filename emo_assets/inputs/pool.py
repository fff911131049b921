"""Reads a sample pool, and writes one."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict
from itertools import groupby, zip_longest
from pathlib import Path

from emo_assets.errors import InputError, suggest
from emo_assets.inputs.rows import JSON_SUFFIXES, Row
from emo_assets.records import UNPARSED, Sample, Turn

MAX_TURNS = 200
MAX_CHARACTERS = 20_000
MAX_ID_CHARACTERS = 200
HEADER = ("id", "category", "text")
_KEYS = ("id", "category", "situation", "turns", "speaker", "text", "turn")


def samples_from(file: Path, rows: list[Row], categories: Collection[str] | None) -> list[Sample]:
    """With `categories` None, any label is accepted."""
    if not rows:
        raise InputError(f"{file}: holds no dialogue. Add at least one.")
    is_nested = file.suffix.lower() in JSON_SUFFIXES and "text" not in rows[0].fields
    places: dict[str, str] = {}
    samples = []
    for row, turn_rows in _nested(rows) if is_nested else _one_row_per_turn(rows):
        sample = build_sample(row, turn_rows, categories)
        if sample.id in places:
            raise row.error(
                f"the id '{sample.id}' is also at {places[sample.id]}. Give each dialogue its own "
                "id, and keep its turns together."
            )
        places[sample.id] = row.place
        samples.append(sample)
    return samples


def _nested(rows: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    for row in rows:
        row.refuse_misspelt(_KEYS)
        turns = row.fields.get("turns")
        if not isinstance(turns, list):
            raise row.error('`turns` is missing or not a list. Write "turns": ["...", "..."].')
        objects = ({"text": turn} if isinstance(turn, str) else turn for turn in turns)
        yield row, [row.child(f"turn {number}", turn) for number, turn in enumerate(objects, 1)]


def _one_row_per_turn(rows: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    rows[0].refuse_misspelt(_KEYS)
    # A merged or blank id cell continues the dialogue above it.
    current = rows[0].identifier("id")
    labelled = [
        (current := row.identifier("id") if row.text("id") else current, row) for row in rows
    ]
    if "turn" in rows[0].fields:
        first_seen = {name: rank for rank, name in enumerate(dict.fromkeys(n for n, _ in labelled))}
        labelled.sort(key=lambda entry: (first_seen[entry[0]], _turn_number(entry[1])))
    for sample_id, group in groupby(labelled, key=lambda entry: entry[0]):
        turns = [row for _, row in group]
        fields = {"id": sample_id}
        for name in ("category", "situation"):
            for row in filter(lambda row: row.text(name), turns):
                if fields.setdefault(name, row.text(name)) != row.text(name):
                    raise row.error(
                        f"the id '{sample_id}' already has another {name}. "
                        "Give each dialogue its own id."
                    )
        if "turn" in rows[0].fields and len({_turn_number(row) for row in turns}) < len(turns):
            raise turns[0].error(f"the id '{sample_id}' has a turn number twice. Renumber them.")
        yield Row(turns[0].file, turns[0].place, fields), turns


def _turn_number(row: Row) -> int:
    if not (number := row.identifier("turn")).isdecimal():
        raise row.error(f"`turn` is '{number}'. Number the turns 1, 2, 3.")
    return int(number)


def build_sample(row: Row, turn_rows: list[Row], categories: Collection[str] | None) -> Sample:
    sample_id = row.identifier("id")
    is_path = ".." in sample_id.replace("\\", "/").split("/")
    if is_path or not sample_id.isprintable() or len(sample_id) > MAX_ID_CHARACTERS:
        raise row.error(
            f"the id {sample_id[:60]!r} is not usable. Use up to {MAX_ID_CHARACTERS} printable "
            "characters, without '../'."
        )
    category = row.required("category")
    if category == UNPARSED:
        raise row.error(f"the category '{UNPARSED}' is reserved. Rename it.")
    if categories is not None and category not in categories:
        raise row.error(
            f"the category '{category}' is unknown. {suggest(category, categories)} To keep the "
            'file\'s own labels, set categories = "pool" in study.toml (`emo pool`: --all).'
        )
    if not 2 <= len(turn_rows) <= MAX_TURNS:
        raise row.error(
            f"the dialogue '{sample_id}' has {len(turn_rows)} turn(s). Give it 2 to {MAX_TURNS}."
        )
    named = any(turn.text("speaker") for turn in turn_rows)
    turns: list[Turn] = []
    for index, turn in enumerate(turn_rows):
        # An unnamed turn alternates: it belongs to whoever spoke before the last speaker.
        earlier = turns[index - 2].speaker if named and index > 1 else "AB"[index % 2]
        turn.refuse_misspelt(_KEYS)
        turns.append(Turn(turn.text("speaker") or earlier, turn.required("text")))
    situation = row.text("situation")
    if len(situation) + sum(len(t.speaker) + len(t.text) for t in turns) > MAX_CHARACTERS:
        raise row.error(f"the dialogue '{sample_id}' is over {MAX_CHARACTERS} characters. Cut it.")
    return Sample(sample_id, category, situation, tuple(turns))


def balanced_order(samples: Iterable[Sample]) -> list[Sample]:
    """One of each category in turn, so that any beginning is a fair small study."""
    by_category: dict[str, list[Sample]] = {}
    for sample in samples:
        by_category.setdefault(sample.category, []).append(sample)
    return [s for round_ in zip_longest(*by_category.values()) for s in round_ if s is not None]


def pool_json(samples: Iterable[Sample]) -> str:
    return json.dumps([asdict(sample) for sample in samples], ensure_ascii=False, indent=2) + "\n"
