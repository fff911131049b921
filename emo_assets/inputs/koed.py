"""Reads KoED.json (KUNLP/KoED), leaving out the dialogues that cannot be used."""

from dataclasses import dataclass, field

from emo_assets.inputs.pool import build_sample
from emo_assets.inputs.rows import Row, clean
from emo_assets.records import Sample

# KoED has no neutral label; content and prepared are the nearest.
LABEL_MAP = {
    "joyful": "기쁨",
    "sad": "슬픔",
    "angry": "분노",
    "content": "중립",
    "prepared": "중립",
    "jeong": "정",
    "han": "한",
}
COUNTS = {"기쁨": 10, "슬픔": 10, "분노": 10, "중립": 10, "정": 8, "한": 8}


@dataclass
class Koed:
    samples: list[Sample] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)


def is_koed(rows: list[Row]) -> bool:
    return bool(rows) and "conv_id" in rows[0].fields


def read_koed(rows: list[Row]) -> Koed:
    """Every usable dialogue, under its first label."""
    koed = Koed()
    seen = set()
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
            row.child(f"turn {n}", turn).text("ko_utter") for n, turn in enumerate(dialogue, 1)
        ]
        if reason := _why_unusable(texts):
            koed.left_out.setdefault(reason, []).append(sample_id)
            continue
        label = clean(emotion[0] if isinstance(emotion, list) else emotion).lower()
        fields = {"id": sample_id, "category": label, "situation": row.text("ko_situation")}
        turns = [Row(row.file, row.place, {"text": text}) for text in texts]
        koed.samples.append(build_sample(Row(row.file, row.place, fields), turns, None))
    return koed


def _why_unusable(texts: list[str]) -> str | None:
    if len(texts) < 2:
        return "only one turn"
    if not all(texts):
        return "an empty utterance"
    if len(texts) % 2:
        return "an odd number of turns, so the last is not the listener's"
    return None
