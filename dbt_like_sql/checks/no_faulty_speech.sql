-- Speech that is too short or too long for its text, mostly silent or clipped.
-- warns: speech_checks
SELECT model, task, sample_id, variant, stops_early, runs_on, is_mostly_silent, is_clipped
FROM main.speech_checks
WHERE stops_early OR runs_on OR is_mostly_silent OR is_clipped
