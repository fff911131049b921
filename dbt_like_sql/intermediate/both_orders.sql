-- One row per pair of replies that has a score in both orders. `subject` is the model whose
-- variants they are, and is empty for two models. One person's order is never set against another's.
WITH scored AS (
    SELECT
        judge, modality, axis, sample_id, variant, repeat, NULL AS subject,
        CASE WHEN is_people THEN rater END AS person,
        first_model AS first, second_model AS second, first_score, call_key
    FROM main.verdicts
    JOIN main.judges USING (judge, modality)
    WHERE control IS NULL AND first_score IS NOT NULL AND (rater IS NOT NULL OR NOT is_people)
    UNION ALL
    SELECT
        judge, modality, axis, sample_id, NULL, repeat, model, NULL,
        first_variant, second_variant, first_score, call_key
    FROM main.variant_verdicts
    -- A tie that no judge gave says nothing of the judge.
    WHERE call_key IS NOT NULL AND first_score IS NOT NULL
),
pairs AS (
    SELECT
        judge, modality, axis, sample_id, variant, subject,
        least(first, second) AS one, greatest(first, second) AS other,
        avg(first_score) FILTER (first < second) AS score_as_first,
        1 - avg(first_score) FILTER (first > second) AS score_as_second,
        min(call_key) AS call_key
    FROM scored
    GROUP BY judge, modality, axis, sample_id, variant, subject, one, other, repeat, person
)
SELECT
    pairs.*, coalesce(cluster, sample_id) AS cluster,
    side_of(score_as_first) = side_of(score_as_second) AS is_consistent
FROM pairs
LEFT JOIN staging.clusters USING (sample_id)
WHERE score_as_first IS NOT NULL AND score_as_second IS NOT NULL
