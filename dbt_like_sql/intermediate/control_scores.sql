-- One row per judge, axis, check and unit, scored so that 1 is what a sound judge does. Units that
-- share their calls, as variants with equal replies do, are one.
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
        ) AS score,
        min(call_key) AS call_key
    FROM scored
    WHERE expected IS NOT NULL
    GROUP BY judge, modality, axis, control, sample_id, variant
),
repeats AS (
    SELECT
        again.judge, again.modality, again.axis, 'repeat', again.sample_id,
        (side_of(again.first_score) = side_of(original.first_score))::INTEGER, again.call_key
    FROM scored AS again
    JOIN scored AS original USING (judge, modality, axis, sample_id, first_model, second_model)
    WHERE again.control = 'repeat' AND original.repeat = 1
        AND again.variant IS NOT DISTINCT FROM original.variant
        AND coalesce(original.control, 'mismatch') = 'mismatch'
        AND coalesce(original.expected, '1') = '1'
),
-- The repeats of a reply are one unit.
orders AS (
    SELECT
        judge, modality, axis, sample_id,
        avg((score_as_first + 1 - score_as_second) / 2) AS position,
        avg(is_consistent::INTEGER) AS consistency,
        min(call_key) AS call_key
    FROM intermediate.both_orders
    GROUP BY judge, modality, axis, sample_id, variant, subject, one, other
),
scored_apart AS (
    SELECT
        judge, modality, axis, control, sample_id,
        (1 + sign(max(score) FILTER (is_sound) - max(score) FILTER (NOT is_sound))) / 2 AS score,
        max(call_key) FILTER (NOT is_sound)
    FROM main.scores
    WHERE control IS NOT NULL AND source = 'study'
    GROUP BY judge, modality, axis, control, sample_id, variant
    HAVING count(scores.score) = 2
),
units AS (
    SELECT * FROM known_answers
    UNION ALL
    SELECT * FROM scored_apart
    UNION ALL
    SELECT * FROM repeats
    UNION ALL
    SELECT judge, modality, axis, 'position', sample_id, position, call_key FROM orders
    UNION ALL
    SELECT judge, modality, axis, 'consistency', sample_id, consistency, call_key FROM orders
)
SELECT * EXCLUDE (call_key) FROM units WHERE call_key IS NULL
UNION ALL
SELECT judge, modality, axis, "check", min(sample_id), avg(score)
FROM units
WHERE call_key IS NOT NULL
GROUP BY judge, modality, axis, "check", call_key
