-- One row per oriented pair whose replies reach listeners at their own levels. Where a model meets
-- itself it is the `subject`, and the sides are variants. `gap` is the median, in LU.
WITH levels AS (
    SELECT model, sample_id, variant, avg(loudness) AS level
    FROM main.speech_checks
    CROSS JOIN staging.settings
    WHERE loudness IS NOT NULL AND NOT match_loudness
    GROUP BY model, sample_id, variant
),

gaps AS (
    SELECT '' AS subject, own.model, other.model AS opponent, own.level - other.level AS gap
    FROM levels AS own
    JOIN levels AS other USING (sample_id, variant)
    WHERE own.model <> other.model
    UNION ALL
    SELECT model, own.variant, other.variant, own.level - other.level
    FROM levels AS own
    JOIN levels AS other USING (sample_id, model)
    WHERE own.variant <> other.variant
)

SELECT
    subject, model, opponent, count(*) AS n, count(*) FILTER (gap > 0) AS n_louder,
    round(median(gap), 2) AS gap
FROM gaps
GROUP BY subject, model, opponent
