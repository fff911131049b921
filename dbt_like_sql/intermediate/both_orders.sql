-- One row per pair of replies that has a score in both orders. `subject` is the model whose
-- variants they are, and is empty for two models.
WITH scored AS (
    SELECT
        judge, modality, axis, sample_id, variant, repeat, NULL AS subject,
        first_model AS first, second_model AS second, first_score
    FROM main.verdicts
    WHERE control IS NULL AND first_score IS NOT NULL
    UNION ALL
    SELECT judge, modality, axis, sample_id, NULL, repeat, model, first_variant, second_variant, first_score
    FROM main.variant_verdicts
    -- A tie that no judge gave says nothing of the judge.
    WHERE call_key IS NOT NULL AND first_score IS NOT NULL
),

pairs AS (
    SELECT
        judge, modality, axis, sample_id, variant, subject,
        least(first, second) AS one, greatest(first, second) AS other,
        avg(first_score) FILTER (first < second) AS score_as_first,
        1 - avg(first_score) FILTER (first > second) AS score_as_second
    FROM scored
    GROUP BY judge, modality, axis, sample_id, variant, subject, one, other, repeat
)

SELECT *, abs(score_as_first - score_as_second) < 1e-9 AS is_consistent
FROM pairs
WHERE score_as_first IS NOT NULL AND score_as_second IS NOT NULL
