-- One row per judge call and axis, whether or not it has a verdict. Controls are marked.
SELECT
    judge, modality, sample_id, variant, category, axis, first_model, second_model, rater,
    status, cause, detail, verdict, p_first, first_score, reason, raw_reply,
    first_length, second_length, first_audio_path, second_audio_path,
    control, expected, via_transcript, source, axis_detects, repeat, call_key, look_alpha
FROM staging.verdict_rows
JOIN main.judges USING (judge, modality)
WHERE NOT is_excluded
ORDER BY judge, modality, sample_id, variant, axis, control, first_model, second_model, expected,
    rater, repeat, first_score
