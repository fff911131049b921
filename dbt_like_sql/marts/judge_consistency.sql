-- One row per judge and axis, without the controls.
WITH calls AS (
    SELECT
        judge, modality, axis, coalesce(clusters.cluster, sample_id) AS cluster,
        count(first_score) AS n,
        coalesce(sum(first_score), 0) AS total,
        -- A verdict that was never asked for, since a model gave no reply, is not the judge's error.
        count(*) FILTER (status = 'failed' AND cause <> 'no_reply') AS n_errors,
        count(*) FILTER (first_score = 0.5) AS n_ties
    FROM main.verdicts
    LEFT JOIN staging.clusters USING (sample_id)
    WHERE control IS NULL AND status <> 'unsupported'
    GROUP BY judge, modality, axis, coalesce(clusters.cluster, sample_id)
),

agreeing AS (
    SELECT
        judge, modality, axis, cluster,
        count(is_consistent) AS n_both, count(*) FILTER (is_consistent) AS n_same
    FROM intermediate.both_orders
    WHERE subject IS NULL
    GROUP BY judge, modality, axis, cluster
)

SELECT
    judge, modality, axis,
    sum(n)::BIGINT AS n_verdicts,
    sum(calls.n_errors)::BIGINT AS n_errors,
    sum(calls.n_ties)::BIGINT AS n_ties,
    coalesce(sum(n_both), 0)::BIGINT AS n_both_orders,
    rate(n_same, n_both) AS consistency,
    rate_low(n_same, n_both) AS ci_low,
    rate_high(n_same, n_both) AS ci_high,
    rate(total, n) AS first_rate,
    rate_low(total, n) AS first_rate_low,
    rate_high(total, n) AS first_rate_high
FROM calls
LEFT JOIN agreeing USING (judge, modality, axis, cluster)
GROUP BY judge, modality, axis
ORDER BY judge, modality, axis
