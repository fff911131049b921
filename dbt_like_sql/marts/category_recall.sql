-- One row per model, variant and true category.
WITH predicted AS (
    SELECT model, variant, label AS category, sum(weight) AS n_predicted
    FROM intermediate.labels
    GROUP BY model, variant, label
),

dialogues AS (
    SELECT model, variant, category, avg(correct) AS correct
    FROM intermediate.labels
    GROUP BY model, variant, category, sample_id
)

SELECT
    model, variant, category,
    count(*) AS n,
    rate(correct, 1) AS recall,
    rate_low(correct, 1) AS ci_low,
    rate_high(correct, 1) AS ci_high,
    2 * sum(correct) / (count(*) + coalesce(max(n_predicted), 0)) AS f1
FROM dialogues
LEFT JOIN predicted USING (model, variant, category)
GROUP BY model, variant, category
ORDER BY model, variant, category
