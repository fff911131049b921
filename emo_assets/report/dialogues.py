"""The data behind each win rate, in one script per pair so that a page loads only its own."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from emo_assets.pipeline.judge.checks import explained
from emo_assets.report.page_data import MediaLinks, write_script
from emo_assets.store.database import Database

# One judge's calls. Where a model meets itself it is the `subject`, and the sides are variants.
_CALLS = """
WITH scored AS (
    SELECT verdicts.* REPLACE (alias AS rater),
        '' AS subject, first_model AS first, second_model AS second
    FROM verdicts LEFT JOIN intermediate.rater_aliases USING (rater)
    WHERE control IS NULL
    UNION ALL BY NAME
    SELECT *, model AS subject, first_variant AS first, second_variant AS second
    FROM variant_verdicts
)
SELECT
    subject, sample_id, variant, first, second, rater, repeat, reason, call_key,
    least(first, second) AS low, greatest(first, second) AS high,
    max(category) AS category, max(cause) AS cause, max(nullif(status, 'ok')) AS status,
    max(CASE WHEN reason IS NULL AND status <> 'ok' THEN raw_reply END) AS raw,
    max(first_audio_path) AS first_audio, max(second_audio_path) AS second_audio,
    list((axis, first_score) ORDER BY axis, first_score) AS scores
FROM scored
WHERE status <> 'unsupported' AND judge = ? AND modality = ?
GROUP BY subject, sample_id, variant, first, second, rater, repeat, reason, call_key
ORDER BY subject, low, high, sample_id, variant, repeat, first, rater, reason, call_key
"""
# The findings on a pair of models, or of one model's variants, that the gate withheld.
_WITHHELD = """
SELECT
    judge, modality, axis, if(opponent IS NULL, model, ''),
    if(opponent IS NULL, [variant, baseline], [model, opponent]), sentence
FROM findings
WHERE withheld IS NOT NULL AND standing <> 'distrusted'
    AND (kind = 'pair' OR (kind = 'contrast' AND opponent IS NULL))
ORDER BY position
"""
_SHOWN = ("first", "rater", "repeat", "reason", "raw", "status", "cause", "scores", "call_key")

# By model, dialogue and variant: its repeats.
Replies = dict[tuple[str, str, str], list[dict[str, Any]]]


def write_dialogues(database: Database, folder: Path, media: MediaLinks) -> None:
    replies: Replies = defaultdict(list)
    for row in database.dicts(
        "SELECT model, sample_id, variant, text, audio_path AS audio, is_truncated AS truncated, "
        "cause, call_key FROM outputs WHERE task = 'respond' ORDER BY repeat"
    ):
        replies[row.pop("model"), row.pop("sample_id"), row.pop("variant")].append(row)
    index: list[list[str]] = []
    for judge, modality in database.query("SELECT judge, modality FROM judges").rows:
        pairs: dict[tuple[str, str, str], dict[tuple[str, str], Any]] = defaultdict(dict)
        for call in database.dicts(_CALLS, [judge, modality]):
            units = pairs[call["subject"], call["low"], call["high"]]
            about = {name: call[name] for name in ("sample_id", "variant", "category")}
            unit = units.setdefault(
                (call["sample_id"], call["variant"]), about | {"replies": [], "calls": []}
            )
            _add_replies(unit["replies"], call, replies, media)
            unit["calls"].append({name: call[name] for name in _SHOWN if call[name]})
        for pair, units in pairs.items():
            write_script(folder, f"pair-{len(index)}", "UNITS", list(units.values()))
            index.append([judge, modality, *pair])
    failed = database.query(
        "SELECT judge, modality, axis, reason FROM judge_trust WHERE NOT trusted"
    )
    distrusted = [[*about, explained(reason)] for *about, reason in failed.rows]
    judged = {"pairs": index, "distrusted": distrusted, "withheld": database.query(_WITHHELD).rows}
    write_script(folder, "pairs", "JUDGED", judged)


def _add_replies(
    shown: list[Any], call: dict[str, Any], replies: Replies, media: MediaLinks
) -> None:
    for side in ("first", "second"):
        name, subject = call[side], call["subject"]
        own = replies.get(
            (subject, call["sample_id"], name)
            if subject
            else (name, call["sample_id"], call["variant"]),
            [{}],
        )
        repeat = (call["repeat"] - 1) % len(own) + 1
        if not any((reply["name"], reply["repeat"]) == (name, repeat) for reply in shown):
            # What the judge heard, which in the common voice is not the model's own speech.
            audio = media.url(call[f"{side}_audio"] or own[repeat - 1].get("audio"))
            shown.append(own[repeat - 1] | {"name": name, "repeat": repeat, "audio": audio})
