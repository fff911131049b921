-- One row per entry of study.toml, model and task. It counts every stored call, including those
-- that an edit has since made stale: they were paid for.
SELECT
    owner, model, task,
    count(*) AS n_calls,
    sum(text_in)::BIGINT AS text_tokens_in,
    sum(text_out)::BIGINT AS text_tokens_out,
    sum(audio_in)::BIGINT AS audio_tokens_in,
    sum(audio_out)::BIGINT AS audio_tokens_out,
    -- A sum that leaves calls out would pass for the whole.
    CASE WHEN count(usd) = count(*) THEN round(sum(usd), 8) END AS usd,
    count(*) - count(text_in) AS n_without_tokens
FROM raw.calls
WHERE failure IS NULL
GROUP BY owner, model, task
ORDER BY owner, model, task
