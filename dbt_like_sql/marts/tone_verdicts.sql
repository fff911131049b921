-- One row per judge call in which a model's replies to the same words in two tones meet.
SELECT
    judge, modality, model, sample_id, variant, set_id, tone, repeat,
    first_model AS first_tone, second_model AS second_tone, status, cause, detail, verdict,
    if(first_model = tone, score_of(verdict), 1 - score_of(verdict)) AS fitting_score,
    control, reason, raw_reply, call_key, first_audio_path, second_audio_path
FROM raw.tone_verdicts
JOIN staging.toned_clips USING (sample_id, variant)
ORDER BY judge, model, set_id, variant, tone, first_tone, second_tone, repeat
