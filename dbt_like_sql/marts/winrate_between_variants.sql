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

units AS (
    SELECT
        judge, modality, model, variant, opponent_variant, axis, cluster,
        avg(score) AS score, avg(identical) AS identical
    FROM sides
    JOIN staging.clusters USING (sample_id)
    GROUP BY judge, modality, model, variant, opponent_variant, axis, sample_id, cluster
),

dialogues AS (
    SELECT
        judge, modality, model, variant, opponent_variant, axis,
        coalesce(sum(score), 0) AS total, count(score) AS n, count(*) AS n_planned,
        sum(identical) AS identical
    FROM units
    GROUP BY judge, modality, model, variant, opponent_variant, axis, cluster
)

SELECT
    judge, modality, model, variant, opponent_variant, axis,
    n_dialogues(n) AS n_samples,
    rate(total, n) AS winrate,
    low_at(total, n, coalesce(look_alpha, 0.05)) AS ci_low,
    high_at(total, n, coalesce(look_alpha, 0.05)) AS ci_high,
    sum(n_planned - n)::BIGINT AS n_missing,
    rate(identical, n) AS share_identical,
    warning,
    clustered_se(total, n) AS se,
    stopped_early,
    look_alpha
FROM dialogues
JOIN looks USING (judge, model, variant, opponent_variant)
LEFT JOIN intermediate.unequal_variants USING (variant, opponent_variant)
GROUP BY
    judge, modality, model, variant, opponent_variant, axis, warning, stopped_early, look_alpha
HAVING sum(n) > 0
ORDER BY judge, modality, model, variant, opponent_variant, axis
