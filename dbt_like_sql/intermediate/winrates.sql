-- One row per judge, oriented pair and axis: overall, by variant and by category.
WITH dialogues AS (
    SELECT
        judge, modality, via_transcript, model, opponent, axis, variant, category, sample_id,
        CASE
            WHEN grouping(variant) = 0 THEN 'variant'
            WHEN grouping(category) = 0 THEN 'category'
            ELSE 'overall'
        END AS breakdown,
        coalesce(sum(score), 0) AS total,
        count(score) AS n,
        count(*) AS n_planned,
        sum(verdict_total) AS verdict_total,
        sum(n_verdicts) AS n_verdicts
    FROM intermediate.units
    GROUP BY
        judge, modality, via_transcript, model, opponent, axis, sample_id,
        GROUPING SETS ((), (variant), (category))
)

SELECT
    breakdown, judge, modality, model, opponent, axis, variant, category,
    n_dialogues(n) AS n_samples,
    sum(n)::BIGINT AS n_units,
    sum(dialogues.n_verdicts)::BIGINT AS n_verdicts,
    rate(total, n) AS winrate,
    rate(verdict_total, dialogues.n_verdicts) AS verdict_winrate,
    clustered_se(total, n) AS se,
    rate_low(total, n) AS ci_low,
    rate_high(total, n) AS ci_high,
    sum(n_planned - n)::BIGINT AS n_missing,
    rate(total, n_planned) AS if_missing_lost,
    rate(total + n_planned - n, n_planned) AS if_missing_won,
    via_transcript
FROM dialogues
WHERE breakdown = 'overall' OR coalesce(variant, category) IS NOT NULL
GROUP BY breakdown, judge, modality, via_transcript, model, opponent, axis, variant, category
HAVING sum(n) > 0
