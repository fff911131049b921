-- One row per judge, oriented pair and axis: overall, and by variant, category and group.
WITH parts AS (
    SELECT *, 'overall' AS breakdown, NULL AS attribute, NULL AS value FROM intermediate.units
    UNION ALL
    SELECT *, 'variant', NULL, variant FROM intermediate.units WHERE variant IS NOT NULL
    UNION ALL
    SELECT *, 'category', NULL, category FROM intermediate.units WHERE category IS NOT NULL
    UNION ALL
    SELECT units.*, 'group', attribute, value
    FROM intermediate.units
    JOIN raw.sample_groups USING (sample_id)
),
dialogues AS (
    SELECT
        breakdown, judge, modality, via_transcript, model, opponent, axis, attribute, value,
        coalesce(sum(score), 0) AS total,
        count(score) AS n,
        count(*) AS n_planned,
        sum(verdict_total) AS verdict_total,
        sum(n_verdicts) AS n_verdicts,
        count(*) FILTER (n_missing_verdicts > 0) AS n_short,
        count(*) FILTER (n_orders = 1) AS n_halves,
        sum(n_missing_verdicts) AS n_lacking,
        sum(if_lost) AS if_lost,
        sum(if_won) AS if_won
    FROM parts
    GROUP BY
        breakdown, judge, modality, via_transcript, model, opponent, axis, attribute, value, cluster
)
SELECT
    breakdown, judge, modality, model, opponent, axis, attribute, value,
    n_dialogues(n) AS n_samples,
    sum(n)::BIGINT AS n_units,
    sum(dialogues.n_verdicts)::BIGINT AS n_verdicts,
    rate(total, n) AS winrate,
    rate(verdict_total, dialogues.n_verdicts) AS verdict_winrate,
    clustered_se(total, n) AS se,
    low_at(total, n, coalesce(look_alpha, 0.05)) AS ci_low,
    high_at(total, n, coalesce(look_alpha, 0.05)) AS ci_high,
    sum(n_short)::BIGINT AS n_missing,
    rate(if_lost, n_planned) AS if_missing_lost,
    rate(if_won, n_planned) AS if_missing_won,
    via_transcript,
    sum(n_lacking)::BIGINT AS n_missing_verdicts,
    sum(n_halves)::BIGINT AS n_one_order,
    coalesce(any_value(looks.stopped_early), false) AS stopped_early,
    look_alpha
FROM dialogues
LEFT JOIN intermediate.looks USING (judge, modality, model, opponent)
GROUP BY
    breakdown, judge, modality, via_transcript, model, opponent, axis, attribute, value, look_alpha
HAVING sum(n) > 0
