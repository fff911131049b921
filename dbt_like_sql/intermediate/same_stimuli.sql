-- One row per task and oriented pair of variants of one modality: how often they are the same bytes.
SELECT
    task, own.variant, other.variant AS opponent_variant,
    count(*) AS n, count(*) FILTER (own.content_hash = other.content_hash) AS n_same
FROM raw.artifacts AS own
JOIN raw.artifacts AS other USING (task, sample_id, modality)
WHERE own.variant <> other.variant AND own.content_hash IS NOT NULL AND other.content_hash IS NOT NULL
GROUP BY task, own.variant, other.variant
