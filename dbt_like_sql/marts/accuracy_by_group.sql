-- One row per model, variant, and value of each column in `group_by`.
WITH clusters AS (
    SELECT
        model, variant, attribute, value,
        sum(correct * weight) AS total, count(DISTINCT sample_id) AS n_answered
    FROM intermediate.labels
    JOIN raw.sample_groups USING (sample_id)
    GROUP BY model, variant, attribute, value, cluster
)
SELECT
    model, variant, attribute, value,
    sum(n_answered)::BIGINT AS n,
    rate(total, n_answered) AS accuracy,
    rate_low(total, n_answered) AS ci_low,
    rate_high(total, n_answered) AS ci_high
FROM clusters
GROUP BY model, variant, attribute, value
ORDER BY model, variant, attribute, value
