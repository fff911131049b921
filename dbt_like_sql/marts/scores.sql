-- One row per reply, judge or rater, and axis, whether or not it has a score. Controls are marked.
SELECT
    judge, modality, model, sample_id, variant, axis, repeat, rater, status, cause, detail, score,
    length, reason, raw_reply, call_key, audio_path, control, is_sound, source
FROM staging.score_rows
WHERE NOT is_excluded
ORDER BY judge, modality, model, sample_id, variant, axis, control, is_sound, rater, repeat
