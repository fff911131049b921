-- One row per model and variant that has an answered classification.
WITH macro AS (
    SELECT model, variant, round(avg(f1), 12) AS macro_f1, count(*) AS n_categories
    FROM main.category_recall
    GROUP BY model, variant
),

planned AS (
    SELECT
        model, variant, count(*) AS n_planned, count(DISTINCT category) AS n_categories,
        round(avg(coalesce(low, 0)), 12) AS if_missing_wrong,
        round(avg(coalesce(high, 1)), 12) AS if_missing_right
    FROM intermediate.label_outcomes
    GROUP BY model, variant
),

clusters AS (
    SELECT
        model, variant,
        sum(correct * weight) AS total, count(DISTINCT sample_id) AS n_answered,
        coalesce(sum(correct * weight) FILTER (NOT holds_own_label), 0) AS clean_total,
        count(DISTINCT sample_id) FILTER (NOT holds_own_label) AS n_clean,
        count(*) AS n_replies, count(*) FILTER (label = 'unparsed') AS n_unparsed
    FROM intermediate.labels
    GROUP BY model, variant, cluster
)

SELECT
    model, variant,
    sum(n_answered)::BIGINT AS n,
    sum(clusters.n_unparsed)::BIGINT AS n_unparsed,
    rate(total, n_answered) AS accuracy,
    rate_low(total, n_answered) AS ci_low,
    rate_high(total, n_answered) AS ci_high,
    -- A mean over fewer categories is another measure.
    any_value(macro_f1) FILTER (macro.n_categories = planned.n_categories) AS macro_f1,
    sum(clusters.n_clean)::BIGINT AS n_clean,
    rate(clean_total, clusters.n_clean) AS clean_accuracy,
    rate_low(clean_total, clusters.n_clean) AS clean_ci_low,
    rate_high(clean_total, clusters.n_clean) AS clean_ci_high,
    sum(clusters.n_replies)::BIGINT AS n_replies,
    n_planned, if_missing_wrong, if_missing_right
FROM clusters
JOIN macro USING (model, variant)
JOIN planned USING (model, variant)
GROUP BY model, variant, n_planned, if_missing_wrong, if_missing_right
ORDER BY model, variant
