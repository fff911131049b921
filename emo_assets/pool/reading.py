"""Makes dialogues of a pool's rows."""

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from emo_assets.errors import InputError
from emo_assets.pool.gold import GoldLabels, cells_of
from emo_assets.pool.grouping import LABEL_EACH_FIX, Group, groups_of, turn_number, turn_rows
from emo_assets.pool.rows import Row, clean
from emo_assets.pool.sound_files import SoundFiles
from emo_assets.records import Dialogue, Turn
from emo_assets.study.pool_layout import COLUMNS, Layout

MAX_TURNS = 200
MAX_CHARACTERS = 20_000
MAX_ID_CHARACTERS = 200
_CLASSIFY_ONLY = 'or set tasks = ["classify"].'


def dialogues_from(
    file: Path,
    rows: list[Row],
    categories: Collection[str] | None,
    layout: Layout,
    least_turns: int = 1,
    needs_text: bool = False,
) -> list[Dialogue]:
    """With `categories` None, any label is accepted. `needs_text` holds for recordings too."""
    if not rows:
        raise InputError(f"{file}: holds no dialogue. Add at least one.")
    groups = groups_of(rows, layout)
    gold = GoldLabels((row for head, turns in groups for row in (head, *turns)), categories)
    reader = _Reader(gold, least_turns, needs_text)
    is_by_utterance = (layout.label_each or _labelled(groups, gold)) == "utterance"
    places: dict[str, str] = {}
    dialogues: list[Dialogue] = []
    for group in groups:
        sample_id = _id_of(group.head)
        if sample_id in places:
            raise group.head.error(
                f"the id '{sample_id}' is also at {places[sample_id]}. Give each dialogue its own "
                "id, and keep its turns together."
            )
        places[sample_id] = group.head.place
        if is_by_utterance and not group.head.text("utterance_of"):
            dialogues += reader.utterances(group)
        else:
            dialogues.append(reader.dialogue(group))
    if not dialogues:
        raise InputError(f"{file}: no utterance has a label. Remove label_each.")
    return dialogues


def _labelled(groups: list[Group], gold: GoldLabels) -> str:
    """A few dialogues with two labels may be a slip. Where most have several, it is the design."""
    longer = [group for group in groups if group.turns[1:] and not cells_of(group.head)]
    n_mixed = sum(len(set(map(gold.of, group.turns)) - {()}) > 1 for group in longer)
    return "utterance" if 2 * n_mixed > len(longer) else "dialogue"


def _id_of(head: Row) -> str:
    sample_id = head.identifier("id")
    is_path = ".." in sample_id.replace("\\", "/").split("/")
    if is_path or not sample_id.isprintable() or len(sample_id) > MAX_ID_CHARACTERS:
        raise head.error(
            f"the id {sample_id[:60]!r} is not usable. Use up to {MAX_ID_CHARACTERS} printable "
            "characters, without '../'."
        )
    return sample_id


class _Reader:
    def __init__(self, gold: GoldLabels, least_turns: int, needs_text: bool) -> None:
        self._gold, self._least_turns, self._needs_text = gold, least_turns, needs_text
        self._sounds = SoundFiles()

    def dialogue(self, group: Group) -> Dialogue:
        head, rows = group
        utterance_of = head.text("utterance_of") or None
        unlabelled = self._words(group, 1 if utterance_of else self._least_turns)
        labelled = [head] if cells_of(head) else [row for row in rows if cells_of(row)]
        for row in labelled:
            if self._gold.of(row) != self._gold.of(labelled[0]):
                raise row.error(
                    f"the id '{unlabelled.id}' already has another category. Give each dialogue "
                    f"its own id. {LABEL_EACH_FIX}"
                )
        dialogue = self._with_labels(unlabelled, labelled[0] if labelled else head)
        dialogue = replace(
            dialogue, attributes=_attributes([head, *rows]), utterance_of=utterance_of
        )
        return replace(dialogue, translations=tuple(self._translations(head, dialogue)))

    def utterances(self, group: Group) -> Iterator[Dialogue]:
        """Each labelled one, with the turns before it."""
        whole = self._words(group, 1)
        for index, row in enumerate(group.turns):
            if cells_of(row):
                number = turn_number(row) if "turn" in row.fields else index + 1
                part = replace(whole, id=f"{whole.id}-{number}", turns=whole.turns[: index + 1])
                # A recording of the whole goes on past this utterance.
                part = replace(part, audio=None, attributes=_attributes([group.head, row]))
                yield replace(self._with_labels(part, row), utterance_of=whole.id)

    def _with_labels(self, dialogue: Dialogue, row: Row) -> Dialogue:
        if not (labels := self._gold.of(row)):
            raise row.error("`category` is empty or missing. Fill it in.")
        is_mended = dialogue.is_mended or list(labels) != cells_of(row)
        return replace(dialogue, category=labels[0], other_labels=labels[1:], is_mended=is_mended)

    def _words(self, group: Group, least_turns: int) -> Dialogue:
        head, rows = group
        sample_id = head.identifier("id")
        if not least_turns <= len(rows) <= MAX_TURNS:
            fix = f"Give it {least_turns} to {MAX_TURNS}"
            fix += f", {_CLASSIFY_ONLY}" if len(rows) == 1 else "."
            raise head.error(f"the dialogue '{sample_id}' has {len(rows)} turn(s). {fix}")
        whole, recordings = self._sounds.of(head), [self._sounds.of(row) for row in rows]
        if recordings[1:] and recordings[0] and len(set(recordings)) == 1:
            # A table has no row for the dialogue, so each turn names its one recording.
            whole, recordings = recordings[0], [None] * len(recordings)
        is_named = any(row.text("speaker") for row in rows)
        situation = head.prose("situation")
        is_mended = situation != head.text("situation")
        turns: list[Turn] = []
        for index, row in enumerate(rows):
            # An unnamed turn alternates: it belongs to whoever spoke before the last speaker.
            earlier = turns[index - 2].speaker if is_named and index > 1 else "AB"[index % 2]
            if self._needs_text or not (whole or recordings[index]):
                row.required("text")
            turns.append(Turn(row.text("speaker") or earlier, row.prose("text"), recordings[index]))
            is_mended = is_mended or turns[-1].text != row.text("text")
        if len(situation) + sum(len(t.speaker) + len(t.text) for t in turns) > MAX_CHARACTERS:
            raise head.error(
                f"the dialogue '{sample_id}' is over {MAX_CHARACTERS} characters. Cut it."
            )
        return Dialogue(sample_id, "", situation, tuple(turns), whole, is_mended=is_mended)

    def _translations(self, head: Row, dialogue: Dialogue) -> Iterator[tuple[str, Dialogue]]:
        given = head.fields.get("translations")
        for code, fields in given.items() if isinstance(given, dict) else ():
            row = head.child(f"translation {code}", fields)
            texts = row.fields.get("turns")
            if not isinstance(texts, list) or len(texts) != len(dialogue.turns):
                raise row.error(f"`turns` must list {len(dialogue.turns)}, as the dialogue has.")
            turns = []
            for own, original in zip(turn_rows(row, texts), dialogue.turns, strict=True):
                own.required("text")
                turns.append(Turn(own.text("speaker") or original.speaker, own.prose("text")))
            words = replace(dialogue, situation=row.prose("situation"), turns=tuple(turns))
            yield code, replace(words, audio=None)


def _attributes(rows: list[Row]) -> tuple[tuple[str, str], ...]:
    """Where a dialogue's turns differ in a column, it holds each of their values."""
    values: dict[str, dict[str, None]] = {}
    for row in rows:
        for name, value in row.fields.items():
            is_ours = name in (*COLUMNS, "utterance_of") or (
                name == "translations" and isinstance(value, dict)
            )
            if name and not is_ours:
                values.setdefault(name, {})[_as_text(value)] = None
    return tuple((name, " | ".join(filter(None, own))) for name, own in sorted(values.items()))


def _as_text(value: object) -> str:
    """A further column may hold anything, and never stops a pool from being read."""
    if isinstance(value, list | dict | bool):
        value = json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, str | bytes):
        value = str(value)[:MAX_CHARACTERS].encode(errors="replace").decode()
    return clean(value)
