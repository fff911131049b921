-- One row per model, variant, and value of each column in `group_by`.
WITH dialogues AS (
    SELECT model, variant, attribute, value, avg(correct) AS correct
    FROM intermediate.labels
    JOIN raw.sample_groups USING (sample_id)
    GROUP BY model, variant, attribute, value, sample_id
)
SELECT
    model, variant, attribute, value,
    count(*) AS n,
    rate(correct, 1) AS accuracy,
    rate_low(correct, 1) AS ci_low,
    rate_high(correct, 1) AS ci_high
FROM dialogues
GROUP BY model, variant, attribute, value
ORDER BY model, variant, attribute, value
