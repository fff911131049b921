"""Reads KoED.json (KUNLP/KoED), leaving out the dialogues that cannot be used."""

from dataclasses import dataclass, field

from emo_assets.pool.reading import build_dialogue
from emo_assets.pool.rows import Row, clean
from emo_assets.records import Dialogue
from emo_assets.study.language import Language

# For each of a language's default categories in turn: its labels, and how many are drawn.
# KoED has no neutral label; content and prepared are the nearest.
_DRAWN = (
    ("joyful", 10),
    ("sad", 10),
    ("angry", 10),
    ("content prepared", 10),
    ("jeong", 8),
    ("han", 8),
)
_NEUTRAL = 3
_FIELDS = {"ko": ("ko_situation", "ko_utter"), "en": ("situation", "utter")}


def label_map(language: Language) -> dict[str, str]:
    drawn = zip(language.categories, _DRAWN, strict=True)
    return {label: category for category, (labels, _) in drawn for label in labels.split()}


def usual_counts(language: Language) -> dict[str, int]:
    return {name: size for name, (_, size) in zip(language.categories, _DRAWN, strict=True)}


def neutral_category(language: Language) -> str:
    return list(language.categories)[_NEUTRAL]


@dataclass
class Koed:
    dialogues: list[Dialogue] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)


def is_koed(rows: list[Row]) -> bool:
    return bool(rows) and "conv_id" in rows[0].fields


def read_koed(rows: list[Row], language: Language) -> Koed:
    """Every usable dialogue, with both its labels."""
    koed = Koed()
    seen = set()
    situation, utterance = _FIELDS[language.code]
    for row in rows:
        sample_id = row.identifier("conv_id")
        if sample_id in seen:
            raise row.error(f"the conv_id '{sample_id}' occurs twice. Remove one.")
        seen.add(sample_id)
        dialogue, emotion = row.fields.get("dialogue"), row.fields.get("emotion")
        if not isinstance(dialogue, list) or not emotion:
            raise row.error("`dialogue` or `emotion` is missing. Download KoED.json again.")
        # Roles come from position: utter_idx restarts in some rows and user_id is unreliable.
        texts = [
            _text(row.child(f"turn {n}", turn), utterance) for n, turn in enumerate(dialogue, 1)
        ]
        # The English is the original, which the Korean often goes on from.
        while language.code == "en" and texts and not texts[-1]:
            texts.pop()
        if reason := _why_unusable(texts):
            koed.left_out.setdefault(reason, []).append(sample_id)
            continue
        given = emotion if isinstance(emotion, list) else [emotion]
        labels = [clean(label).lower() for label in given]
        fields = {"id": sample_id, "category": labels, "situation": _text(row, situation)}
        turns = [Row(row.file, row.place, {"text": text}) for text in texts]
        koed.dialogues.append(build_dialogue(Row(row.file, row.place, fields), turns, None))
    return koed


def _text(row: Row, name: str) -> str:
    return row.text(name).replace("_comma_", ",")


def _why_unusable(texts: list[str]) -> str | None:
    if len(texts) < 2:
        return "only one turn"
    if not all(texts):
        return "an empty utterance"
    if len(texts) % 2:
        return "an odd number of turns, so the last is not the listener's"
    return None
