-- One row per model, variant and true category.
WITH predicted AS (
    SELECT model, variant, counted_as AS category, sum(weight) AS n_predicted
    FROM intermediate.labels
    GROUP BY model, variant, counted_as
),

clusters AS (
    SELECT
        model, variant, category,
        sum(correct * weight) AS total, count(DISTINCT sample_id) AS n_answered
    FROM intermediate.labels
    GROUP BY model, variant, category, cluster
)

SELECT
    model, variant, category,
    sum(n_answered)::BIGINT AS n,
    rate(total, n_answered) AS recall,
    rate_low(total, n_answered) AS ci_low,
    rate_high(total, n_answered) AS ci_high,
    round(2 * sum(total) / (sum(n_answered) + coalesce(max(n_predicted), 0)), 12) AS f1
FROM clusters
LEFT JOIN predicted USING (model, variant, category)
GROUP BY model, variant, category
ORDER BY model, variant, category
