-- One row per stimulus file: a dialogue, for one task, in one variant.
SELECT
    artifacts.sample_id, task, variant, modality, status, cause, detail, source, path, text,
    audio_seconds, missing_glyphs
FROM raw.artifacts
JOIN staging.dialogues USING (sample_id)
ORDER BY sample_id, task, variant
