-- One row per audio judge, oriented pair, axis and part of the advantage, on the units that were
-- also judged in the common voice. `said` and `sounded` add up to `total`.
WITH paired AS (
    SELECT
        own.judge, own.model, own.opponent, own.axis, own.sample_id, own.cluster, own.variant,
        own.score AS own_score, common.score AS common_score
    FROM intermediate.units AS own
    JOIN intermediate.units AS common
        ON common.judge = own.judge || '+common-voice' AND common.model = own.model
        AND common.opponent = own.opponent AND common.axis = own.axis
        AND common.sample_id = own.sample_id AND common.variant IS NOT DISTINCT FROM own.variant
    WHERE own.score IS NOT NULL AND common.score IS NOT NULL
),

-- Each part is put on a scale of 0 to 1 for its interval; `span` undoes that.
parts AS (
    SELECT *, 'total' AS part, NULL AS text_judge, own_score AS score, 1 AS span FROM paired
    UNION ALL
    SELECT *, 'said', NULL, common_score, 1 FROM paired
    UNION ALL
    SELECT *, 'sounded', NULL, (own_score - common_score + 1) / 2, 2 FROM paired
    UNION ALL
    SELECT paired.*, 'on_text', written.judge, written.score, 1
    FROM paired
    JOIN intermediate.units AS written USING (model, opponent, axis, sample_id, variant)
    WHERE written.modality = 'text' AND written.score IS NOT NULL
),

dialogues AS (
    SELECT judge, model, opponent, axis, part, text_judge, span, sum(score) AS total, count(*) AS n
    FROM parts
    GROUP BY judge, model, opponent, axis, part, text_judge, span, cluster
)

SELECT
    judge, model, opponent, axis, part, text_judge,
    n_dialogues(n) AS n_samples,
    (rate(total, n) - 0.5) * span AS advantage,
    (rate_low(total, n) - 0.5) * span AS ci_low,
    (rate_high(total, n) - 0.5) * span AS ci_high,
    clustered_se(total, n) * span AS se
FROM dialogues
GROUP BY judge, model, opponent, axis, part, text_judge, span
ORDER BY judge, model, opponent, axis, part, text_judge
