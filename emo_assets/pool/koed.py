"""Reads KoED.json (KUNLP/KoED), leaving out the dialogues that cannot be used."""

from dataclasses import dataclass, field, replace

from emo_assets.pool.rows import Row, clean
from emo_assets.records import Dialogue, Turn
from emo_assets.study.language import Language, built_in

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
    fields = rows[0].fields if rows else {}
    turns = fields.get("dialogue") if "conv_id" in fields else None
    return isinstance(turns, list) and any(isinstance(t, dict) and "ko_utter" in t for t in turns)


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
            row.child(f"turn {n}", turn).prose(utterance) for n, turn in enumerate(dialogue, 1)
        ]
        # The English is the original, which the Korean often goes on from.
        while language.code == "en" and texts and not texts[-1]:
            texts.pop()
        if reason := _why_unusable(texts):
            koed.left_out.setdefault(reason, []).append(sample_id)
            continue
        given = emotion if isinstance(emotion, list) else [emotion]
        labels = [clean(label).lower() for label in given]
        category, *others = dict.fromkeys(labels)
        turns = tuple(Turn("AB"[n % 2], text) for n, text in enumerate(texts))
        words = row.prose(situation), turns
        koed.dialogues.append(Dialogue(sample_id, category, *words, other_labels=tuple(others)))
    return koed


def read_parallel(rows: list[Row], language: Language) -> Koed:
    """The dialogues that are whole in both languages, each with its other side."""
    koed = read_koed(rows, language)
    [code] = _FIELDS.keys() - {language.code}
    other_sides = {own.id: own for own in read_koed(rows, built_in(code)).dialogues}
    both, lacking = [], []
    for own in koed.dialogues:
        other = other_sides.get(own.id)
        if other and len(other.turns) == len(own.turns):
            both.append(replace(own, translations=((code, other),)))
        else:
            lacking.append(own.id)
    return Koed(
        both, koed.left_out | ({"other turns in the other language": lacking} if lacking else {})
    )


def _why_unusable(texts: list[str]) -> str | None:
    if len(texts) < 2:
        return "only one turn"
    if not all(texts):
        return "an empty utterance"
    if len(texts) % 2:
        return "an odd number of turns, so the last is not the listener's"
    return None
