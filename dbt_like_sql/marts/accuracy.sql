-- One row per model and variant that has an answered classification.
WITH macro AS (
    SELECT model, variant, round(avg(f1), 12) AS macro_f1
    FROM main.category_recall
    GROUP BY model, variant
),

labels AS (
    SELECT *, (NOT holds_own_label)::INTEGER AS is_clean FROM intermediate.labels
)

SELECT
    model, variant,
    count(*) AS n,
    count(*) FILTER (label = 'unparsed') AS n_unparsed,
    rate(correct, 1) AS accuracy,
    rate_low(correct, 1) AS ci_low,
    rate_high(correct, 1) AS ci_high,
    macro_f1,
    n_dialogues(is_clean) AS n_clean,
    rate(correct * is_clean, is_clean) AS clean_accuracy,
    rate_low(correct * is_clean, is_clean) AS clean_ci_low,
    rate_high(correct * is_clean, is_clean) AS clean_ci_high
FROM labels
JOIN macro USING (model, variant)
GROUP BY model, variant, macro_f1
ORDER BY model, variant
