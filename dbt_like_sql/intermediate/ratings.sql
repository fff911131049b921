-- One row per person, unit and axis. Outcomes are those of the model that people prefer in that
-- pair. Counted for the alphabetically first one, alpha would depend on what the models are called.
WITH scores AS (
    SELECT
        judge, modality, axis, sample_id, variant, rater,
        least(first_model, second_model) AS model, greatest(first_model, second_model) AS opponent,
        side_of(avg(CASE WHEN first_model < second_model THEN first_score ELSE 1 - first_score END))
            AS outcome
    FROM staging.verdict_rows
    WHERE is_people AND NOT is_excluded AND rater IS NOT NULL AND control IS NULL
        AND first_score IS NOT NULL
    GROUP BY judge, modality, axis, sample_id, variant, rater, model, opponent
)
SELECT scores.* REPLACE (
    CASE
        WHEN sum(outcome) OVER (PARTITION BY judge, modality, axis, model, opponent) < 0
        THEN -outcome ELSE outcome
    END AS outcome
),
    coalesce(cluster, sample_id) AS cluster
FROM scores
LEFT JOIN staging.clusters USING (sample_id)
ORDER BY judge, modality, axis, sample_id, variant, model, opponent, rater
