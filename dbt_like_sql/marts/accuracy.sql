-- One row per model and variant that has an answered classification.
WITH macro AS (
    SELECT model, variant, round(avg(f1), 12) AS macro_f1
    FROM main.category_recall
    GROUP BY model, variant
),

dialogues AS (
    SELECT
        model, variant, avg(correct) AS correct, count(*) AS n_replies,
        count(*) FILTER (label = 'unparsed') AS n_unparsed, (NOT holds_own_label)::INTEGER AS is_clean
    FROM intermediate.labels
    GROUP BY model, variant, sample_id, holds_own_label
)

SELECT
    model, variant,
    count(*) AS n,
    sum(dialogues.n_unparsed)::BIGINT AS n_unparsed,
    rate(correct, 1) AS accuracy,
    rate_low(correct, 1) AS ci_low,
    rate_high(correct, 1) AS ci_high,
    macro_f1,
    n_dialogues(is_clean) AS n_clean,
    rate(correct * is_clean, is_clean) AS clean_accuracy,
    rate_low(correct * is_clean, is_clean) AS clean_ci_low,
    rate_high(correct * is_clean, is_clean) AS clean_ci_high,
    sum(dialogues.n_replies)::BIGINT AS n_replies
FROM dialogues
JOIN macro USING (model, variant)
GROUP BY model, variant, macro_f1
ORDER BY model, variant
