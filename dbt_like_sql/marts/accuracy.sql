-- One row per model and variant that has an answered classification.
WITH planned AS (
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
    any_value(metrics.macro_f1) AS macro_f1,
    sum(clusters.n_clean)::BIGINT AS n_clean,
    rate(clean_total, clusters.n_clean) AS clean_accuracy,
    rate_low(clean_total, clusters.n_clean) AS clean_ci_low,
    rate_high(clean_total, clusters.n_clean) AS clean_ci_high,
    sum(clusters.n_replies)::BIGINT AS n_replies,
    n_planned, if_missing_wrong, if_missing_right,
    any_value(macro_f1_ci_low) AS macro_f1_ci_low, any_value(macro_f1_ci_high) AS macro_f1_ci_high,
    any_value(uar) AS uar, any_value(uar_ci_low) AS uar_ci_low, any_value(uar_ci_high) AS uar_ci_high,
    any_value(weighted_f1) AS weighted_f1,
    any_value(weighted_f1_ci_low) AS weighted_f1_ci_low,
    any_value(weighted_f1_ci_high) AS weighted_f1_ci_high
FROM clusters
JOIN planned USING (model, variant)
-- A mean over fewer categories is another measure.
LEFT JOIN intermediate.label_metrics AS metrics USING (model, variant, n_categories)
GROUP BY model, variant, n_planned, if_missing_wrong, if_missing_right
ORDER BY model, variant
