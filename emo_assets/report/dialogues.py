"""The data behind each win rate, in one script per pair so that a page loads only its own.

They are scripts because a page opened from disk may not fetch JSON.
"""

import json
import os
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

from emo_assets.db.results import Results
from emo_assets.records import digest

_CALLS = """
WITH calls AS (
    SELECT
        judge, modality, sample_id, variant, first_model, second_model, rater, reason,
        least(first_model, second_model) AS low, greatest(first_model, second_model) AS high,
        max(category) AS category, max(cause) AS cause,
        max(CASE WHEN reason IS NULL AND status <> 'ok' THEN raw_reply END) AS raw,
        max(first_audio_path) AS first_audio, max(second_audio_path) AS second_audio,
        list((axis, first_score) ORDER BY axis, first_score) AS scores
    FROM verdicts
    WHERE control IS NULL AND status <> 'unsupported' AND judge = ? AND modality = ?
    GROUP BY judge, modality, sample_id, variant, first_model, second_model, rater, reason
)
SELECT * EXCLUDE (judge, modality) FROM calls
ORDER BY low, high, sample_id, variant, first_model, rater
"""


class _Media:
    """Links files where the disk allows it, so that the report is no second copy of them."""

    def __init__(self, folder: Path, data_dir: Path) -> None:
        self._folder = folder
        self._prefix = str(data_dir)
        self._names: dict[str, str] = {}
        (folder / "media").mkdir()

    def url(self, path: str | None) -> str | None:
        if path and path not in self._names:
            name = f"media/{digest(path.removeprefix(self._prefix))[:20]}{path[-4:]}"
            try:
                os.link(path, self._folder / name)
            except OSError:
                shutil.copyfile(path, self._folder / name)
            self._names[path] = name
        return self._names[path] if path else None


def write_dialogues(results: Results, folder: Path, data_dir: Path) -> None:
    (folder / "data").mkdir()
    media = _Media(folder, data_dir)
    replies = {
        (model, sample_id, variant): {"text": text, "audio": path, "truncated": truncated}
        for model, sample_id, variant, text, path, truncated in results.query(
            "SELECT model, sample_id, variant, text, audio_path, is_truncated FROM outputs "
            "WHERE task = 'respond'"
        ).rows
    }
    index: list[list[str]] = []
    for judge, modality in results.query("SELECT judge, modality FROM judges").rows:
        pairs: dict[tuple[str, str], dict[tuple[str, str], Any]] = defaultdict(dict)
        for call in results.dicts(_CALLS, [judge, modality]):
            units = pairs[call["low"], call["high"]]
            key = call["sample_id"], call["variant"]
            if key not in units:
                units[key] = _unit(call, replies, media)
            shown = ("first_model", "rater", "reason", "raw", "cause", "scores")
            units[key]["calls"].append({name: call[name] for name in shown if call[name]})
        for pair, units in pairs.items():
            _write(folder, f"pair-{len(index)}", "UNITS", list(units.values()))
            index.append([judge, modality, *pair])
    samples = {
        sample_id: {"situation": situation, "dialogue": dialogue, "stimuli": {}}
        for sample_id, situation, dialogue in results.query(
            "SELECT sample_id, situation, dialogue FROM samples"
        ).rows
    }
    for row in results.dicts(
        "FROM artifacts WHERE task = 'respond' AND status = 'ok' "
        "AND variant IN (SELECT variant FROM outputs)"
    ):
        shown_as = row["text"] or media.url(row["path"])
        samples[row["sample_id"]]["stimuli"][row["variant"]] = [row["modality"], shown_as]
    _write(folder, "index", "STUDY", {"pairs": index, "samples": list(samples.items())})


def _unit(call: dict[str, Any], replies: dict[Any, Any], media: _Media) -> dict[str, Any]:
    own = []
    for side in ("first", "second"):
        model = call[f"{side}_model"]
        reply = replies.get((model, call["sample_id"], call["variant"]), {})
        # What the judge heard, which in the common voice is not the model's own speech.
        audio = media.url(call[f"{side}_audio"] or reply.get("audio"))
        own.append(reply | {"model": model, "audio": audio})
    about = {name: call[name] for name in ("sample_id", "variant", "category")}
    return about | {"replies": own, "calls": []}


def _write(folder: Path, name: str, variable: str, value: Any) -> None:
    encoded = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    (folder / "data" / f"{name}.js").write_text(f"window.{variable}={encoded};", encoding="utf-8")
