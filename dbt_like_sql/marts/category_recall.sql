-- One row per model, variant and true category.
WITH predicted AS (
    SELECT model, variant, label AS category, count(*) AS n_predicted
    FROM intermediate.labels
    GROUP BY model, variant, label
)

SELECT
    model, variant, category,
    count(*) AS n,
    rate(correct, 1) AS recall,
    rate_low(correct, 1) AS ci_low,
    rate_high(correct, 1) AS ci_high,
    2 * sum(correct) / (count(*) + coalesce(max(n_predicted), 0)) AS f1
FROM intermediate.labels
LEFT JOIN predicted USING (model, variant, category)
GROUP BY model, variant, category
ORDER BY model, variant, category
