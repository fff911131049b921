-- One row per model that speaks, and one for the stimuli.
SELECT
    model,
    count(*) AS n,
    median(character_error_rate) AS median_character_error_rate,
    count(*) FILTER (is_mostly_silent) AS n_mostly_silent,
    count(*) FILTER (is_clipped) AS n_clipped,
    count(*) FILTER (stops_early) AS n_stops_early,
    count(*) FILTER (is_mostly_silent OR is_clipped OR stops_early OR runs_on) AS n_faulty,
    count(*) FILTER (runs_on) AS n_runs_on
FROM main.speech_checks
WHERE audio_path IS NOT NULL
GROUP BY model
ORDER BY model
