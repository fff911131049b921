-- One row per judge call and axis in which a model meets itself under two variants.
SELECT
    judge, modality, model, sample_id, category, axis, repeat,
    first_model AS first_variant, second_model AS second_variant,
    status, cause, detail, verdict, score_of(verdict) AS first_score, reason, raw_reply, call_key,
    first_length, second_length, first_audio_path, second_audio_path, look_alpha
FROM raw.variant_verdicts
ORDER BY judge, model, sample_id, axis, first_variant, second_variant, repeat
