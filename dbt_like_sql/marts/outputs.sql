-- One row per model, task, dialogue, variant and repeat, whether or not it has a reply.
SELECT
    model, task, sample_id, variant, category, status, cause, detail, text, label,
    if(tone IS NULL, list_contains(gold_labels, label), label = tone) AS is_correct,
    audio_path, audio_seconds, is_truncated, is_cascade, heard, reasoning, repeat, call_key, tone
FROM (SELECT * FROM raw.outputs UNION ALL SELECT * FROM raw.people_outputs)
JOIN staging.dialogues USING (sample_id)
JOIN main.models USING (model)
JOIN staging.variants USING (variant)
ORDER BY model, task, sample_id, variant, repeat
