-- One row per judge, model, variant, opponent variant and axis. A dialogue is one unit.
WITH orders AS (
    SELECT
        judge, modality, model, axis, sample_id, first_variant, second_variant,
        avg(first_score) AS first_score,
        count(*) FILTER (status = 'ok' AND call_key IS NULL) / count(*) AS identical
    FROM main.variant_verdicts
    WHERE status NOT IN ('unsupported', 'skipped')
    GROUP BY judge, modality, model, axis, sample_id, first_variant, second_variant
),

looks AS (
    SELECT
        judge, model, first_variant AS variant, second_variant AS opponent_variant,
        min(look_alpha) AS look_alpha, bool_or(status = 'skipped') AS stopped_early
    FROM main.variant_verdicts
    GROUP BY judge, model, first_variant, second_variant
),

sides AS (
    SELECT *, first_variant AS variant, second_variant AS opponent_variant, first_score AS score
    FROM orders
    UNION ALL
    SELECT *, second_variant, first_variant, 1 - first_score FROM orders
),

dialogues AS (
    SELECT
        judge, modality, model, variant, opponent_variant, axis,
        coalesce(avg(score), 0) AS total, least(count(score), 1) AS n, avg(identical) AS identical
    FROM sides
    GROUP BY judge, modality, model, variant, opponent_variant, axis, sample_id
)

SELECT
    judge, modality, model, variant, opponent_variant, axis,
    n_dialogues(n) AS n_samples,
    rate(total, n) AS winrate,
    low_at(total, n, coalesce(look_alpha, 0.05)) AS ci_low,
    high_at(total, n, coalesce(look_alpha, 0.05)) AS ci_high,
    sum(1 - n)::BIGINT AS n_missing,
    rate(identical, n) AS share_identical,
    CASE
        WHEN audio_situation AND list_sort([variant, opponent_variant])[1] LIKE 'audio-%'
            AND list_sort([variant, opponent_variant])[2] LIKE '%-bare'
        THEN 'audio prompts gave the situation and the other variant did not'
    END AS warning,
    clustered_se(total, n) AS se,
    stopped_early,
    look_alpha
FROM dialogues
JOIN looks USING (judge, model, variant, opponent_variant)
CROSS JOIN raw.settings
GROUP BY
    judge, modality, model, variant, opponent_variant, axis, audio_situation, stopped_early,
    look_alpha
HAVING sum(n) > 0
ORDER BY judge, modality, model, variant, opponent_variant, axis
