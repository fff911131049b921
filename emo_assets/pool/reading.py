"""Reads a sample pool, and writes one."""

import json
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, zip_longest
from pathlib import Path

from emo_assets.errors import InputError, suggest
from emo_assets.pool.rows import JSON_SUFFIXES, Row, clean
from emo_assets.records import UNPARSED, Dialogue, Recording, Turn, digest

MAX_TURNS = 200
MAX_CHARACTERS = 20_000
MAX_ID_CHARACTERS = 200
HEADER = ("id", "category")
_KEYS = ("id", "category", "situation", "turns", "speaker", "text", "turn")


def dialogues_from(
    file: Path, rows: list[Row], categories: Collection[str] | None, takes_utterances: bool = False
) -> list[Dialogue]:
    """With `categories` None, any label is accepted. Only `classify` takes single utterances,
    and recordings without their text.
    """
    if not rows:
        raise InputError(f"{file}: holds no dialogue. Add at least one.")
    columns = rows[0].fields.keys()
    is_json, is_flat = file.suffix.lower() in JSON_SUFFIXES, bool(columns & {"text", "audio"})
    if not is_json and not is_flat:
        raise InputError(
            f"{file}: no header with `text`. It needs the columns id, category, and text or audio."
        )
    is_nested = is_json and "text" not in columns and ("turns" in columns or not is_flat)
    places: dict[str, str] = {}
    dialogues = []
    for row, turn_rows in _nested(rows) if is_nested else _one_row_per_turn(rows):
        dialogue = build_dialogue(row, turn_rows, categories, takes_utterances)
        if dialogue.id in places:
            raise row.error(
                f"the id '{dialogue.id}' is also at {places[dialogue.id]}. Give each dialogue "
                "its own id, and keep its turns together."
            )
        places[dialogue.id] = row.place
        dialogues.append(dialogue)
    return dialogues


def _nested(rows: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    for row in rows:
        row.refuse_misspelt(_KEYS)
        turns = row.fields.get("turns", [{}] if row.fields.get("audio") else None)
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


def build_dialogue(
    row: Row,
    turn_rows: list[Row],
    categories: Collection[str] | None,
    takes_utterances: bool = False,
) -> Dialogue:
    sample_id = row.identifier("id")
    is_path = ".." in sample_id.replace("\\", "/").split("/")
    if is_path or not sample_id.isprintable() or len(sample_id) > MAX_ID_CHARACTERS:
        raise row.error(
            f"the id {sample_id[:60]!r} is not usable. Use up to {MAX_ID_CHARACTERS} printable "
            "characters, without '../'."
        )
    category, *other_labels = _gold_labels(row, categories)
    least = 1 if takes_utterances else 2
    if not least <= len(turn_rows) <= MAX_TURNS:
        fix = f"Give it {least} to {MAX_TURNS}"
        fix += ', or set tasks = ["classify"].' if len(turn_rows) == 1 else "."
        raise row.error(f"the dialogue '{sample_id}' has {len(turn_rows)} turn(s). {fix}")
    whole, recordings = _recording(row), [_recording(turn) for turn in turn_rows]
    if recordings[1:] and recordings[0] and len(set(recordings)) == 1:
        # A table has no row for the dialogue, so each turn names its one recording.
        whole, recordings = recordings[0], [None] * len(recordings)
    named = any(turn.text("speaker") for turn in turn_rows)
    turns: list[Turn] = []
    for index, turn in enumerate(turn_rows):
        # An unnamed turn alternates: it belongs to whoever spoke before the last speaker.
        earlier = turns[index - 2].speaker if named and index > 1 else "AB"[index % 2]
        turn.refuse_misspelt(_KEYS)
        is_heard = takes_utterances and (whole or recordings[index])
        text = turn.text("text") if is_heard else turn.required("text")
        turns.append(Turn(turn.text("speaker") or earlier, text, recordings[index]))
    situation = row.text("situation")
    if len(situation) + sum(len(t.speaker) + len(t.text) for t in turns) > MAX_CHARACTERS:
        raise row.error(f"the dialogue '{sample_id}' is over {MAX_CHARACTERS} characters. Cut it.")
    attributes = _attributes([row, *turn_rows])
    return Dialogue(
        sample_id, category, situation, tuple(turns), whole, attributes, tuple(other_labels)
    )


def _gold_labels(row: Row, categories: Collection[str] | None) -> list[str]:
    given = row.fields.get("category")
    labels = []
    for value in (given or [None]) if isinstance(given, list) else [given]:
        label = replace(row, fields={"category": value}).required("category")
        if label == UNPARSED:
            raise row.error(f"the category '{UNPARSED}' is reserved. Rename it.")
        if categories is not None and label not in categories:
            raise row.error(
                f"the category '{label}' is unknown. {suggest(label, categories)} To keep the "
                'file\'s own labels, set categories = "pool" in study.toml (`emo pool`: --all).'
            )
        labels.append(label)
    return list(dict.fromkeys(labels))


def _recording(row: Row) -> Recording | None:
    # Such as {"path": ..., "sampling_rate": ...}, which is how Hugging Face exports a clip.
    value = row.fields.get("audio")
    if not (name := _as_text(value.get("path") if isinstance(value, dict) else value)):
        return None
    # Windows writes backslashes, and macOS may keep Hangul in a file's name decomposed.
    forms = (unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))
    paths = [row.file.absolute().parent / os.path.expanduser(form) for form in forms]  # noqa: PTH111
    return Recording(next(filter(os.path.exists, paths), paths[0]), f"{row.file}, {row.place}")


def _as_text(value: object) -> str:
    """A further column may hold anything, and never stops a pool from being read."""
    if isinstance(value, list | dict | bool):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        value = value[:MAX_CHARACTERS].encode(errors="replace").decode()
    return clean(value)


def _attributes(rows: list[Row]) -> tuple[tuple[str, str], ...]:
    """Where a dialogue's turns differ in a column, it holds each of their values."""
    values: dict[str, dict[str, None]] = {}
    for row in rows:
        for name, value in row.fields.items():
            if name and name not in (*_KEYS, "audio"):
                values.setdefault(name, {})[_as_text(value)] = None
    return tuple((name, " | ".join(filter(None, own))) for name, own in sorted(values.items()))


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


def pool_json(dialogues: Iterable[Dialogue], folder: Path) -> str:
    """For a file in `folder`, from where its recordings are then named."""

    def named(recording: Recording | None) -> dict[str, str]:
        return (
            {"audio": Path(os.path.relpath(recording.path, folder)).as_posix()} if recording else {}
        )

    entries = [
        {
            "id": dialogue.id,
            "category": dialogue.gold_labels if dialogue.other_labels else dialogue.category,
            "situation": dialogue.situation,
            "turns": [
                {"speaker": t.speaker, "text": t.text} | named(t.audio) for t in dialogue.turns
            ],
            **named(dialogue.audio),
            **dict(dialogue.attributes),
        }
        for dialogue in dialogues
    ]
    return json.dumps(entries, ensure_ascii=False, indent=2) + "\n"
