-- One row per judge, dialogue, variant, axis and pair, in both orientations. A unit without any
-- verdict has no score.
WITH orders AS (
    SELECT
        judge, modality, via_transcript, sample_id, variant, axis, first_model, second_model,
        max(category) AS category,
        avg(first_score) AS first_score,
        count(first_score) AS n_verdicts,
        avg(first_length) AS first_length,
        avg(second_length) AS second_length
    FROM main.verdicts
    WHERE control IS NULL AND status <> 'unsupported'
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
    max(category) AS category,
    avg(score) AS score,
    sum(n_verdicts)::BIGINT AS n_verdicts,
    sum(score * n_verdicts) AS verdict_total,
    avg(model_length) AS model_length,
    avg(opponent_length) AS opponent_length
FROM sides
GROUP BY judge, modality, via_transcript, sample_id, variant, axis, model, opponent
