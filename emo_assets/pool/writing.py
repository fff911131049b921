"""Writes a pool as JSON."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from emo_assets.records import Dialogue, Recording


def pool_json(dialogues: Iterable[Dialogue], folder: Path, unpacked: str = "") -> str:
    """For a file in `folder`. Recordings from inside a parquet file are named under `unpacked`."""

    def named(recording: Recording | None) -> dict[str, str]:
        if not recording:
            return {}
        if recording.data:
            return {"audio": Path(unpacked, recording.path.name).as_posix()}
        return {"audio": Path(os.path.relpath(recording.path, folder)).as_posix()}

    def words(dialogue: Dialogue) -> dict[str, Any]:
        turns = [{"speaker": t.speaker, "text": t.text} | named(t.audio) for t in dialogue.turns]
        return {"situation": dialogue.situation, "turns": turns}

    entries = []
    for dialogue in dialogues:
        category = dialogue.gold_labels if dialogue.other_labels else dialogue.category
        entry = {"id": dialogue.id, "category": category} | words(dialogue) | named(dialogue.audio)
        if dialogue.utterance_of:
            entry["utterance_of"] = dialogue.utterance_of
        if dialogue.translations:
            entry["translations"] = {code: words(own) for code, own in dialogue.translations}
        entries.append(entry | dict(dialogue.attributes))
    return json.dumps(entries, ensure_ascii=False, indent=2) + "\n"
