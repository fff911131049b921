"""The data behind the page of sets: the same words in each tone, with the answers that they got."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from emo_assets.report.page_data import MediaLinks, write_script
from emo_assets.store.database import Database

_SETS_PER_SCRIPT = 100
_CLIPS = """
SELECT
    family, set_id, task, tone, words, words_labels[1] AS words_category, sample_id, variant,
    modality, path, text, pitch_curve AS curve, audio_seconds AS seconds, pitch, level, rate, cause
FROM staging.toned_clips
JOIN artifacts USING (sample_id, variant)
LEFT JOIN (FROM intermediate.prosody WHERE model = '(stimuli)') USING (sample_id, variant, task)
WHERE status <> 'unsupported'
ORDER BY family, set_id, task, list_position(tones, tone)
"""
_ANSWERS = """
WITH judged AS (
    SELECT model, sample_id, variant, repeat, 'respond' AS task, judge, avg(fitting_score) AS score
    FROM tone_verdicts
    WHERE fitting_score IS NOT NULL
    GROUP BY ALL
)
SELECT
    sample_id, variant, task, model, repeat, text, label, status, cause, audio_path AS audio,
    (
        SELECT list((judge, score) ORDER BY judge) FROM judged
        WHERE (model, sample_id, variant, repeat, task)
            = (outputs.model, outputs.sample_id, outputs.variant, outputs.repeat, outputs.task)
    ) AS scores
FROM outputs
SEMI JOIN staging.toned_clips USING (sample_id, variant)
WHERE status <> 'unsupported' AND model <> 'human'
ORDER BY model, repeat, sample_id, variant, task
"""


def write_sets(database: Database, folder: Path, media: MediaLinks, language: str) -> None:
    answers = defaultdict(list)
    for row in database.dicts(_ANSWERS):
        key = row.pop("sample_id"), row.pop("variant"), row.pop("task")
        answers[key].append(row | {"audio": media.url(row["audio"])})
    sets: dict[tuple[str, str], dict[str, Any]] = {}
    for clip in database.dicts(_CLIPS):
        about = {name: clip.pop(name) for name in ("words", "words_category")}
        own = sets.setdefault((clip.pop("family"), clip.pop("set_id")), about | {"clips": []})
        path, is_played = clip.pop("path"), clip.pop("modality") == "audio" and clip["seconds"]
        clip["audio"] = media.url(path) if is_played else None
        clip["answers"] = answers[clip.pop("sample_id"), clip.pop("variant"), clip["task"]]
        own["clips"].append(clip)
    index = {"names": list(sets), "perScript": _SETS_PER_SCRIPT, "language": language}
    write_script(folder, "sets", "INDEX", index)
    listed = list(sets.values())
    for number, start in enumerate(range(0, len(listed), _SETS_PER_SCRIPT)):
        write_script(folder, f"sets-{number}", "SETS", listed[start : start + _SETS_PER_SCRIPT])
