-- One row per judge, axis, check and unit, scored so that 1 is what a sound judge does.
WITH scored AS (
    SELECT * FROM main.verdicts WHERE first_score IS NOT NULL
),

known_answers AS (
    SELECT
        judge, modality, axis, control AS "check", sample_id,
        avg(
            CASE expected
                WHEN 'tie' THEN 1 - abs(2 * first_score - 1)
                WHEN '1' THEN first_score
                ELSE 1 - first_score
            END
        ) AS score
    FROM scored
    WHERE expected IS NOT NULL
    GROUP BY judge, modality, axis, control, sample_id, variant
),

repeats AS (
    SELECT
        again.judge, again.modality, again.axis, 'repeat', again.sample_id,
        (again.first_score = original.first_score)::INTEGER
    FROM scored AS again
    JOIN scored AS original USING (judge, modality, axis, sample_id, variant, first_model, second_model)
    WHERE again.control = 'repeat' AND original.repeat = 1
        AND coalesce(original.control, 'mismatch') = 'mismatch'
),

-- The repeats of a reply are one unit.
orders AS (
    SELECT
        judge, modality, axis, sample_id,
        avg((score_as_first + 1 - score_as_second) / 2) AS position,
        avg(is_consistent::INTEGER) AS consistency
    FROM intermediate.both_orders
    GROUP BY judge, modality, axis, sample_id, variant, subject, one, other
)

SELECT * FROM known_answers
UNION ALL
SELECT * FROM repeats
UNION ALL
SELECT judge, modality, axis, 'position', sample_id, position FROM orders
UNION ALL
SELECT judge, modality, axis, 'consistency', sample_id, consistency FROM orders
