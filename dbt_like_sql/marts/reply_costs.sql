-- One row per model and task: what one of its answers costs, and how long it takes. The calls of
-- its ears and its voice are not in it.
SELECT
    outputs.model, outputs.task, count(*) AS n,
    CASE WHEN count(usd) = count(*) THEN round(avg(usd), 10) END AS usd_per_answer,
    median(seconds) AS median_seconds,
    count(first_audio_seconds) AS n_streamed,
    median(first_audio_seconds) AS first_audio_median,
    quantile_cont(first_audio_seconds, 0.9) AS first_audio_p90
FROM main.outputs
JOIN raw.calls USING (call_key)
WHERE status IN ('ok', 'no_audio')
GROUP BY outputs.model, outputs.task
ORDER BY outputs.model, outputs.task
