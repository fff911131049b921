-- One row per judge, dialogue, variant, axis and pair, in both orientations. A unit without any
-- verdict has no score.
WITH orders AS (
    SELECT
        judge, modality, via_transcript, sample_id, variant, axis, first_model, second_model,
        max(category) AS category,
        avg(first_score) AS first_score,
        count(first_score) AS n_verdicts,
        count(*) AS n_planned,
        avg(first_length) AS first_length,
        avg(second_length) AS second_length
    FROM main.verdicts
    WHERE control IS NULL AND status NOT IN ('unsupported', 'skipped')
    GROUP BY judge, modality, via_transcript, sample_id, variant, axis, first_model, second_model
),
sides AS (
    SELECT
        *, first_model AS model, second_model AS opponent, first_score AS score,
        first_length AS model_length, second_length AS opponent_length
    FROM orders
    UNION ALL
    SELECT *, second_model, first_model, 1 - first_score, second_length, first_length
    FROM orders
)
SELECT
    judge, modality, via_transcript, sample_id, variant, axis, model, opponent,
    coalesce(any_value(clusters.cluster), sample_id) AS cluster,
    max(category) AS category,
    avg(score) AS score,
    sum(n_verdicts)::BIGINT AS n_verdicts,
    sum(score * n_verdicts) AS verdict_total,
    avg(model_length) AS model_length,
    avg(opponent_length) AS opponent_length,
    sum(n_planned - n_verdicts)::BIGINT AS n_missing_verdicts,
    count(score) AS n_orders,
    -- Its score had each missing verdict been lost, and had each been won.
    avg(coalesce(sides.score, 0) * sides.n_verdicts / n_planned) AS if_lost,
    avg(1 - (1 - coalesce(sides.score, 1)) * sides.n_verdicts / n_planned) AS if_won
FROM sides
LEFT JOIN staging.clusters USING (sample_id)
GROUP BY judge, modality, via_transcript, sample_id, variant, axis, model, opponent
