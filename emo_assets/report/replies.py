"""The data of the page of replies: the stimuli, and every answer with its request."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from emo_assets.report.page_data import MediaLinks, write_script
from emo_assets.store.database import Database

_DIALOGUES_AT_ONCE = 200
_REPLIES = """
WITH scored AS (
    SELECT
        model, sample_id, variant, repeat, 'respond' AS task, coalesce(alias, judge) AS judge,
        max(reason) AS reason, max(call_key) AS call_key,
        list((axis, score) ORDER BY axis, score) AS scores
    FROM scores LEFT JOIN intermediate.rater_aliases USING (rater)
    WHERE control IS NULL AND score IS NOT NULL
    GROUP BY ALL
),
judged AS (
    SELECT
        model, sample_id, variant, repeat, task,
        list((judge, scores, reason, call_key) ORDER BY judge, scores) AS scores
    FROM scored GROUP BY ALL
)
SELECT
    model, task, sample_id, variant, family, repeat, status, cause, text, label, is_correct, heard,
    audio_path AS audio, is_truncated AS truncated, call_key, scores
FROM outputs
JOIN staging.variants USING (variant)
LEFT JOIN judged USING (model, task, sample_id, variant, repeat)
WHERE status <> 'unsupported'
ORDER BY model, task, sample_id, variant, repeat
"""
_STIMULI = """
SELECT sample_id, task, variant, modality, text, path FROM artifacts
WHERE status = 'ok'
    AND (task, variant) IN (SELECT (task, variant) FROM outputs WHERE status <> 'unsupported')
ORDER BY ALL
"""
_REQUESTS = """
WITH shown AS (
    SELECT sample_id, call_key FROM outputs
    UNION SELECT sample_id, call_key FROM verdicts WHERE control IS NULL
    UNION SELECT sample_id, call_key FROM scores WHERE control IS NULL
    UNION SELECT sample_id, call_key FROM variant_verdicts
)
SELECT sample_id, call_key, prompt, raw_reply
FROM shown JOIN calls USING (call_key)
WHERE sample_id IN (SELECT unnest(?))
ORDER BY ALL
"""


def write_replies(database: Database, folder: Path, media: MediaLinks, language: str) -> None:
    """A script for each model and task, so that a page loads only its own."""
    replies: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for row in database.dicts(_REPLIES):
        own = replies[row.pop("model"), row.pop("task")]
        row["audio"] = media.url(row["audio"])
        own.append({name: value for name, value in row.items() if value is not None})
    for number, own in enumerate(replies.values()):
        write_script(folder, f"replies-{number}", "REPLIES", own)
    samples: dict[str, dict[str, Any]] = {}
    for row in database.dicts("SELECT sample_id, situation, dialogue, gold_labels FROM samples"):
        samples[row.pop("sample_id")] = row | {"stimuli": {}}
    for sample_id, task, variant, modality, text, path in database.query(_STIMULI).rows:
        samples[sample_id]["stimuli"][f"{task} {variant}"] = [modality, text or media.url(path)]
    study = {"samples": list(samples.items()), "replies": list(replies), "language": language}
    write_script(folder, "index", "STUDY", study)
    _write_requests(database, folder, media, list(samples))


def _write_requests(database: Database, folder: Path, media: MediaLinks, ids: list[str]) -> None:
    """A script for each dialogue, loaded only when a request is unfolded."""
    for start in range(0, len(ids), _DIALOGUES_AT_ONCE):
        calls: dict[str, dict[str, Any]] = {
            name: {} for name in ids[start : start + _DIALOGUES_AT_ONCE]
        }
        for sample_id, key, prompt, raw in database.query(_REQUESTS, [list(calls)]).rows:
            calls[sample_id][key] = [prompt and _parts_of(prompt, media), raw]
        for number, own in enumerate(calls.values(), start):
            write_script(folder, f"calls-{number}", "CALLS", own)


def _parts_of(prompt: str, media: MediaLinks) -> list[tuple[str, str | None]]:
    """Each with its modality. A dialogue's own text can name no file but a stimulus."""
    place = rf"{re.escape(str(media.data_dir))}/(?:store/blobs/\w\w|artifacts/\w+)/[^/\]\n]+"
    first, *rest = re.split(rf"\[(audio|image): ({place}\.(?:wav|png))\]", prompt)
    parts: list[tuple[str, str | None]] = [("text", first)]
    for kind, path, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [(kind, media.url(path)), ("text", text)]
    return [(kind, own) for kind, own in parts if own or kind != "text"]
