-- One row per measure of a model with repeats: how it would vary had only one repeat been drawn.
WITH repeated AS (SELECT DISTINCT model FROM main.outputs WHERE repeat > 1),

pair_units AS (
    SELECT
        judge, model, opponent, axis, repeat,
        avg(CASE WHEN model = first_model THEN first_score ELSE 1 - first_score END) AS score
    FROM (
        SELECT *, unnest([first_model, second_model]) AS model, unnest([second_model, first_model]) AS opponent
        FROM main.verdicts
        WHERE control IS NULL AND source = 'study' AND first_score IS NOT NULL
            AND (first_model IN (FROM repeated) OR second_model IN (FROM repeated))
    )
    GROUP BY judge, model, opponent, axis, repeat, sample_id, variant
),

variant_units AS (
    SELECT
        judge, model, axis, repeat,
        least(first_variant, second_variant) AS variant,
        greatest(first_variant, second_variant) AS opponent,
        avg(CASE WHEN first_variant < second_variant THEN first_score ELSE 1 - first_score END) AS score
    FROM main.variant_verdicts
    WHERE first_score IS NOT NULL
    GROUP BY judge, model, axis, repeat, sample_id, variant, opponent
),

-- Each repeat against the first, since equal replies leave no spread to find.
replies AS (
    SELECT own.model, own.variant, own.repeat, (own.text = first.text)::INTEGER AS score
    FROM main.outputs AS own
    JOIN main.outputs AS first USING (model, task, sample_id, variant)
    WHERE task = 'respond' AND own.repeat > 1 AND first.repeat = 1 AND score IS NOT NULL
),

scores AS (
    SELECT 'winrate' AS measure, * FROM pair_units
    UNION ALL BY NAME
    SELECT 'winrate_between_variants' AS measure, * FROM variant_units
    UNION ALL BY NAME
    SELECT 'accuracy' AS measure, model, variant, repeat, correct AS score FROM intermediate.labels
    -- People's repeats are other raters.
    WHERE model NOT IN (SELECT model FROM main.models WHERE is_people)
    UNION ALL BY NAME
    SELECT 'same_reply' AS measure, * FROM replies
),

by_repeat AS (
    SELECT measure, judge, model, variant, opponent, axis, avg(score) AS value
    FROM scores
    WHERE model IN (FROM repeated)
    GROUP BY measure, judge, model, variant, opponent, axis, repeat
)

SELECT
    measure, judge, model, variant, opponent, axis,
    count(*) AS n_repeats,
    round(avg(value), 12) AS mean,
    round(stddev_samp(value), 9) AS sd,
    round(min(value), 12) AS lowest,
    round(max(value), 12) AS highest
FROM by_repeat
GROUP BY measure, judge, model, variant, opponent, axis
ORDER BY measure, judge, model, variant, opponent, axis
