-- One row per classification that was answered. An unparsed one is wrong; an absent one is left out.
SELECT
    model, variant, sample_id, cluster, category, label, is_correct::INTEGER AS correct,
    -- A dialogue stands under its first gold label, so another right one counts as that.
    CASE WHEN is_correct THEN category ELSE label END AS counted_as,
    holds_own_label, repeat,
    -- A dialogue's repeats together weigh as much as one reply.
    1 / count(*) OVER (PARTITION BY model, variant, sample_id) AS weight
FROM intermediate.classifications
WHERE label IS NOT NULL
ORDER BY model, variant, sample_id, repeat
