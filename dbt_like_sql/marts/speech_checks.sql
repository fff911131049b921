-- One row per spoken stimulus and spoken reply.
SELECT
    model, task, sample_id, variant, status, audio_path, heard,
    character_error_rate, is_mostly_silent, is_clipped, stops_early, repeat,
    round(loudness, 2) AS loudness, sample_rate, runs_on
FROM raw.speech_checks
ORDER BY model, task, sample_id, variant, repeat
