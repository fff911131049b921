-- One row per entry of study.toml, model and task. It counts every stored call, including those
-- that an edit has since made stale and those whose reply was lost: they were paid for.
WITH paid AS (
    SELECT *, true AS is_answered FROM raw.calls WHERE failure IS NULL
    UNION ALL BY NAME
    SELECT *, false AS is_answered FROM raw.lost_calls
)
SELECT
    owner, model, task,
    count(*) FILTER (is_answered) AS n_calls,
    sum(text_in)::BIGINT AS text_tokens_in,
    sum(text_out)::BIGINT AS text_tokens_out,
    sum(audio_in)::BIGINT AS audio_tokens_in,
    sum(audio_out)::BIGINT AS audio_tokens_out,
    -- A sum that leaves calls out would pass for the whole.
    CASE WHEN count(usd) = count(*) THEN round(sum(usd), 8) END AS usd,
    n_calls - count(text_in) AS n_without_tokens,
    count(*) - n_calls AS n_lost
FROM paid
GROUP BY owner, model, task
ORDER BY owner, model, task
